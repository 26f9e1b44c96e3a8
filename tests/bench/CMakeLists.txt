find_package(benchmark REQUIRED)
add_executable(scale scale.cpp generated_job.cpp
  "${PROJECT_SOURCE_DIR}/coordinator/service/admission.cpp" "${PROJECT_SOURCE_DIR}/coordinator/job_queue.cpp")
target_link_libraries(scale PRIVATE steplace_common Slurm::library benchmark::benchmark_main)
