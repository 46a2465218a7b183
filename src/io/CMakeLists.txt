softmargin_require(LibArchive libarchive-dev)
softmargin_require(nlohmann_json nlohmann-json3-dev)
softmargin_require(ZLIB zlib1g-dev)

add_library(softmargin_io STATIC
  checkpoint.cpp checkpoint_format.cpp describe.cpp label_builder.cpp libsvm_export.cpp
  data_file.cpp decompress.cpp input_file.cpp json.cpp libsvm_model.cpp libsvm_parser.cpp libsvm_text.cpp
  line_blocks.cpp matrix_builder.cpp model_file.cpp native_model.cpp output_file.cpp tensor_file.cpp text.cpp
  data_writer.cpp npy.cpp table_cells.cpp table_columns.cpp table_layout.cpp table_parser.cpp table_top.cpp
  text_file.cpp table_encoding.cpp text_rows.cpp transcoder.cpp pages.cpp file_part.cpp)
target_link_libraries(softmargin_io
  PUBLIC softmargin_learn
  PRIVATE LibArchive::LibArchive nlohmann_json::nlohmann_json ZLIB::ZLIB ${XXHASH_LIBRARY})

# Headers are small beside the arrays, and this library is slow to optimise.
set_source_files_properties(json.cpp PROPERTIES COMPILE_OPTIONS -O1)
