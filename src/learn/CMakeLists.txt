add_library(softmargin_learn STATIC calibration.cpp classes.cpp decision_values.cpp device.cpp explain.cpp
  folds.cpp formulations.cpp hard_margin.cpp linear_values.cpp memory.cpp model.cpp precomputed.cpp probability.cpp sweep.cpp
  tables.cpp train.cpp trainer.cpp training_set.cpp
  cross_validation.cpp journal.cpp metrics.cpp resume.cpp scaled_rows.cpp tune.cpp)
target_link_libraries(softmargin_learn PUBLIC softmargin_solver softmargin_cpu softmargin_reference)

# This alone reads files, so it sits above softmargin_io, which sits above the rest.
add_library(softmargin_validate STATIC validate.cpp)
target_link_libraries(softmargin_validate PUBLIC softmargin_learn softmargin_io)
