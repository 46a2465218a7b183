#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <optional>

#include <softmargin/softmargin.hpp>

#include "data/parallel.hpp"
#include "data/threads.hpp"
#include "io/names.hpp"
#include "io/native_model.hpp"
#include "learn/memory.hpp"
#include "python/convert.hpp"
#include "python/job.hpp"
#include "python/layout.hpp"
#include "python/results.hpp"

namespace softmargin::python {
namespace {

/// The result of job(resources), which runs without the GIL.
template <class Job>
auto run(double values, nb::handle settings, const Job& job) {
  Resources resources = to_resources(settings);
  const nb::object show = settings["show"];
  std::optional<decltype(job(resources))> result;
  run_job(values, show, [&](const ProgressCallback& progress) {
    resources.progress = progress;
    result.emplace(job(resources));
  });
  return std::move(*result);
}

/// A process held to some of the cores, as joblib's workers are, takes the same share of the default cache.
std::size_t cache_bytes(const Matrix& rows, const Resources& resources) {
  constexpr std::size_t kLeastBytes = std::size_t{200} << 20U;  // scikit-learn's whole cache
  if (resources.memory_bytes > 0 || resources.threads == 0) {
    return resources.memory_bytes;
  }
  const std::size_t whole = learn::default_cache_bytes(rows);
  const std::size_t share = whole / thread_count() * static_cast<std::size_t>(resources.threads);
  return std::min(whole, std::max(kLeastBytes, share));
}

/// The description of job(data, options).
template <class Job>
nb::object run_training(nb::handle table, nb::handle parameters, nb::handle settings, const Job& job) {
  BorrowedData borrowed(table);
  TrainOptions options = to_options(parameters);
  const double values = borrowed.features.values_against(borrowed.features.rows);
  return describe(run(values, settings, [&](const Resources& resources) {
    const Dataset data = with_threads(resources.threads, [&] { return borrowed.take(); });
    options.resources = resources;
    options.resources.memory_bytes = cache_bytes(data.features(), resources);
    return job(data, options);
  }));
}

/// What `output` names, with a row for each of `rows`.
nb::object evaluate(const Model& model, nb::handle rows, const std::string& output, nb::handle settings) {
  const BorrowedRows borrowed(rows);
  const ModelParts& parts = model.parts();
  auto values =
      run(borrowed.values_against(parts.support_vectors.rows()), settings, [&](const Resources& on) {
        const Matrix matrix = with_threads(on.threads, [&] { return borrowed.matrix(); });
        if (output == "labels") {
          return model.predict(matrix, on).values;
        }
        if (output == "probabilities") {
          return model.probabilities(matrix, on);
        }
        return (output == "ovr" ? one_versus_rest : one_versus_one)(parts, model.decision_values(matrix, on));
      });
  const std::size_t columns = values.size() / std::max<std::size_t>(1, borrowed.rows);
  return to_array(std::move(values), {borrowed.rows, columns});
}

nb::object explain_rows(const Model& model, nb::handle table, nb::handle settings) {
  BorrowedData borrowed(table);
  const double values = borrowed.features.values_against(model.parts().support_vectors.rows());
  return describe(run(values, settings, [&](const Resources& resources) {
    return explain_pairs(model, borrowed.take(), {.per_row = true, .resources = resources});
  }));
}

void define_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("describe", [](const Model& model) { return describe(model.parts()); })
      .def("fit",
           [](const Model& model) {
             const auto& provenance = model.parts().provenance;
             return provenance ? describe(Fit{model, provenance->summary}) : nb::none();
           })
      .def("support_vectors",
           [](const Model& model) {
             return to_python(model.parts().support_vectors.take(SupportLayout(model.parts()).order));
           })
      .def("dual_coefficients", [](const Model& model) { return to_array(dual_coefficients(model.parts())); })
      .def("weights", [](const Model& model) { return to_python(pair_weights(model)); })
      .def("read_rows",
           [](const Model& model, const std::filesystem::path& path) {
             const Dataset data = [&] {
               const nb::gil_scoped_release released;
               return read_dataset(path, {.schema = model.parts().schema});
             }();
             return to_python(data.features());
           })
      .def("evaluate", evaluate)
      .def("explain", explain_rows)
      .def(
          "write",
          [](const Model& model, const std::filesystem::path& path, const std::string& format) {
            write_model(model, path, named<ModelFormat>(format));
          },
          nb::call_guard<nb::gil_scoped_release>())
      .def("__getstate__",
           [](const Model& model) {
             const std::string bytes = encode_native(model.parts());
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("__reduce__",  // what pickle does by itself only from protocol 2 on
           [](nb::handle model) {
             return nb::make_tuple(nb::module_::import_("copyreg").attr("__newobj__"),
                                   nb::make_tuple(model.type()), model.attr("__getstate__")());
           })
      .def("__setstate__", [](Model& model, const nb::bytes& bytes) {
        new (&model) Model(decode_native({bytes.c_str(), bytes.size()}));
      });
}

void define_errors(nb::module_& module) {
  // The latest to be registered is tried first.
  nb::register_exception_translator([](const std::exception_ptr& raised, void* /*payload*/) {
    try {
      std::rethrow_exception(raised);
    } catch (const InvalidArgument& error) {
      PyErr_SetString(PyExc_ValueError, error.what());
    } catch (const FileError& error) {
      PyErr_SetObject(PyExc_OSError, nb::steal(PyUnicode_DecodeFSDefault(error.what())).ptr());
    }
  });
  const nb::exception<NotSeparable> not_separable(module, "NotSeparableError", PyExc_ValueError);
  const nb::exception<DeviceError> device(module, "DeviceError", PyExc_RuntimeError);
}

void define_functions(nb::module_& module) {
  module.def("train", [](nb::handle table, nb::handle parameters, nb::handle settings) {
    return run_training(table, parameters, settings, train);
  });
  module.def("sweep", [](nb::handle table, nb::handle parameters, nb::handle settings, nb::handle c) {
    const std::vector<double> values_of_c = to_vector(c);
    return run_training(table, parameters, settings, [&](const Dataset& data, const TrainOptions& options) {
      return sweep(data, values_of_c, options);
    });
  });
  module.def("tune", [](nb::handle table, nb::handle parameters, nb::handle settings, nb::handle grid) {
    const TuneOptions search = to_search(grid);
    return run_training(table, parameters, settings, [&](const Dataset& data, const TrainOptions& options) {
      return tune(data, search, options);
    });
  });
  module.def(
      "read_model", [](const std::filesystem::path& path) { return without_serial_column(read_model(path)); },
      nb::call_guard<nb::gil_scoped_release>());
  module.def("devices", [] {
    Json::Array devices;
    for (const auto& [name, usable, detail] : list_devices()) {
      devices.emplace_back(Json::Array{name, usable, detail});
    }
    return to_python(devices);
  });
  module.def("regimes", [] {
    Json::Array names;
    for (int regime = 0; regime <= static_cast<int>(Regime::wrong_side); ++regime) {
      names.emplace_back(regime_name(static_cast<Regime>(regime)));
    }
    return to_python(names);
  });
  module.def("stop_worker_threads", stop_worker_threads);
}

}  // namespace
}  // namespace softmargin::python

NB_MODULE(_core, module) {
  using namespace softmargin::python;
  module.attr("version") = SOFTMARGIN_VERSION;
  define_errors(module);
  define_model(module);
  define_functions(module);
}
