#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <softmargin/model.hpp>

// LIBSVM's model format. It lists the classes in any order, and then has one function for each pair (first,
// second) of that list: f(x) = sum_k coef[k] K(x, sv[k]) - rho, which votes for the first where it is
// positive. Support vectors are grouped by class, and each has one coefficient for every other class.

namespace softmargin {

template <class Enum>
struct LibsvmName {
  Enum value;
  std::string_view name;
};

/// In the order of the numbers that `svm-train -s` and `-t` take.
inline constexpr std::array<LibsvmName<ModelType>, 5> kLibsvmTypes{{{ModelType::c_svc, "c_svc"},
                                                                    {ModelType::nu_svc, "nu_svc"},
                                                                    {ModelType::one_class, "one_class"},
                                                                    {ModelType::epsilon_svr, "epsilon_svr"},
                                                                    {ModelType::nu_svr, "nu_svr"}}};
inline constexpr std::array<LibsvmName<KernelType>, 5> kLibsvmKernels{
    {{KernelType::linear, "linear"},
     {KernelType::poly, "polynomial"},
     {KernelType::rbf, "rbf"},
     {KernelType::sigmoid, "sigmoid"},
     {KernelType::precomputed, "precomputed"}}};

inline bool is_int(double value) {
  return value == std::floor(value) && std::abs(value) <= std::numeric_limits<int>::max();
}

/// A model with its classes in the order of a file. That order settles LIBSVM's ties and columns.
struct ListedModel {
  Model model;
  std::vector<std::size_t> order;  ///< indices into ModelParts::classes; empty if there are none
};

/// One of LIBSVM's functions, as one of ours.
struct ListedPair {
  std::size_t first = 0;  ///< positions in the list
  std::size_t second = 1;
  std::size_t function = 0;
  double sign = 1;  ///< LIBSVM's f is this times ours
};

/// In the file's order. Regression and one-class have one.
std::vector<ListedPair> listed_pairs(const ModelParts& parts, std::span<const std::size_t> order);

/// Lists the classes as they are sorted, which makes LIBSVM settle ties as Model::predict does.
ListedModel in_sorted_order(Model model);

/// LIBSVM answers rows of a single class with a model that always predicts it. A Model needs two classes, so
/// this one has a second that is not listed and never wins.
ListedModel lone_class_model(double label, ModelType type, const Kernel& kernel, bool has_probabilities);

/// Throws InvalidArgument unless these can be classes of LIBSVM's.
void check_libsvm_labels(const Labels& labels);

/// Leaves out the scaling. Throws InvalidArgument if the format cannot hold the rest.
std::string encode_libsvm(const ListedModel& listed);
/// The scaling, as `svm-scale -r` reads it.
std::string encode_libsvm_range(const ModelParts& parts);

/// The index base is 0 if a support vector has that index. A fault in a support vector is a
/// FileError, with `file_name` and the line; any other is an InvalidArgument.
ListedModel decode_libsvm(std::string_view text, const std::string& file_name);

/// Reads a model of either format, even one of a lone class.
ListedModel read_listed_model(const std::filesystem::path& path);

}  // namespace softmargin
