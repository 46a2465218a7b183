#include "python/results.hpp"

#include "io/describe.hpp"
#include "io/names.hpp"
#include "python/layout.hpp"

namespace softmargin::python {
namespace {

template <class Value, class Item, class Member>
nb::object column_of(const std::vector<Item>& items, Member Item::* member) {
  std::vector<Value> values;
  values.reserve(items.size());
  for (const Item& item : items) {
    values.push_back(static_cast<Value>(item.*member));
  }
  return to_array(std::move(values));
}

nb::object describe_summary(const Summary& summary) {
  nb::object result = to_python(softmargin::describe(summary));
  result["device_reason"] = to_python(summary.device_reason);
  result["seconds"] =
      to_python(Json::Object{{"device_start", summary.device_start_seconds}, {"fit", summary.fit_seconds}});
  result["smo_steps"] = column_of<std::int64_t>(summary.functions, &FunctionSummary::smo_steps);
  return result;
}

nb::object describe_report(const Report& report) {
  nb::object result = to_python(softmargin::describe(report));
  result["classes"] = to_python(Json::Array{report.negative, report.positive});
  result["most_slack"] = column_of<std::int64_t>(report.most_slack, &RowReport::row);
  result["row"] = column_of<std::int64_t>(report.per_row, &RowReport::row);
  result["decision_value"] = column_of<double>(report.per_row, &RowReport::decision_value);
  result["slack"] = column_of<double>(report.per_row, &RowReport::slack);
  result["multiplier"] = column_of<double>(report.per_row, &RowReport::multiplier);
  result["regime"] = column_of<std::int64_t>(report.per_row, &RowReport::regime);
  return result;
}

}  // namespace

nb::object describe(const ModelParts& model) {
  nb::object result = to_python(Json::Object{
      {"type", name_of(model.type)},
      {"kernel", name_of(model.kernel.type)},
      {"gamma", model.kernel.gamma},
      {"degree", model.kernel.degree},
      {"coef0", model.kernel.coef0},
      {"features", model.features},
      {"column_names", Json::array_of(model.schema.column_names)},
      {"words", Json::array_of(model.classes.words)},
      {"is_sparse", model.support_vectors.is_sparse()},
      {"options", model.provenance ? softmargin::describe(model.provenance->options) : Json::Object{}}});
  const SupportLayout support(model);
  std::vector<std::int64_t> rows(support.order.begin(), support.order.end());
  std::vector<double> class_weights;
  if (model.provenance) {
    for (std::int64_t& row : rows) {
      row = model.provenance->support_rows[static_cast<std::size_t>(row)];
    }
    class_weights = model.provenance->class_weights;
  }
  PairLayout pairs(model);
  result["classes"] = to_array(model.classes.values);
  result["class_weights"] = to_array(std::move(class_weights));
  result["support"] = to_array(std::move(rows));
  result["n_support"] = to_array(support.counts);
  result["intercepts"] = to_array(std::move(pairs.intercepts));
  result["sigmoid_a"] = to_array(std::move(pairs.sigmoid_a));
  result["sigmoid_b"] = to_array(std::move(pairs.sigmoid_b));
  return result;
}

nb::object describe(const Fit& fit) {
  return nb::make_tuple(Model(fit.model), describe_summary(fit.summary));
}

nb::object describe(const std::vector<Report>& reports) {
  nb::list items;
  for (const Report& report : reports) {
    items.append(describe_report(report));
  }
  return items;
}

nb::object describe(const Sweep& sweep) {
  nb::list points;
  for (const SweepPoint& point : sweep.points) {
    points.append(nb::make_tuple(describe(point.fit), describe(point.reports)));
  }
  return nb::make_tuple(points, to_python(sweep.settled_from),
                        to_python(sweep.not_separable ? Json(sweep.not_separable->what()) : Json()));
}

nb::object describe(const Tuning& tuning) {
  Json::Array grid;
  for (const GridPoint& point : tuning.grid) {
    grid.emplace_back(softmargin::describe(point));
  }
  return nb::make_tuple(to_python(metric_name(tuning.metric)), to_python(grid), tuning.best,
                        to_array(std::vector<std::int64_t>(tuning.folds.begin(), tuning.folds.end())),
                        tuning.fit ? describe(*tuning.fit) : nb::none());
}

}  // namespace softmargin::python
