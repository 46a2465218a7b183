# Installs the build, moves the installation, builds an outside project against it, and has the installed
# program read the model that this project writes.
set(folder ${BUILD}/tests/install/scratch)
function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${folder} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE ${folder})
file(MAKE_DIRECTORY ${folder})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${folder}/first)
file(RENAME ${folder}/first ${folder}/prefix)
run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/project -B build -DCMAKE_PREFIX_PATH=${folder}/prefix
  -DCMAKE_CXX_COMPILER=${COMPILER})
run(${CMAKE_COMMAND} --build build)
run(prefix/bin/softmargin generate separable -o rows.svm)
run(build/outside rows.svm outside.model)
run(prefix/bin/softmargin explain outside.model rows.svm)
if(EXISTS ${BUILD}/libsoftmargin_mpi.so)  # the moved program finds its module, and is a job of one rank
  run(${CMAKE_COMMAND} -E env OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self
    prefix/bin/softmargin train rows.svm --distributed)
endif()
file(REMOVE_RECURSE ${folder})
