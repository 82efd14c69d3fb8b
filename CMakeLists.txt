cmake_minimum_required(VERSION 3.26)
project(parloop VERSION 0.1.0 LANGUAGES C CXX)

option(PARLOOP_WERROR "Treat warnings as errors" OFF)
option(PARLOOP_TUNE "Use GCC's flags for cheap calls, which clang-tidy does not know" ON)
option(PARLOOP_OLD_GLIBC "Supply what Debian's archives of LLVM need of a glibc after 2.28; see tools/dist" OFF)
option(PARLOOP_C_TESTS "Build the C tests, under ASan and UBSan, instead of the extension" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
# Structs are often initialised by their leading members; the rest are meant to be zero.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    $<$<BOOL:${PARLOOP_WERROR}>:-Werror>)
include_directories(${PROJECT_SOURCE_DIR})

file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS base/*.c ir/*.c analysis/*.c opt/*.c parfor/*.c)
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS threading/*.c device/*.c runtime/*.c gufunc/*.c)
file(GLOB_RECURSE extension_sources CONFIGURE_DEPENDS frontend/*.c lower/*.c lower/*.cpp engine/*.c python/extension/*.c)
find_package(OpenMP REQUIRED COMPONENTS C)

find_path(ISL_INCLUDE isl/set.h)
find_library(ISL_LIBRARY isl)
if(NOT ISL_INCLUDE OR NOT ISL_LIBRARY)
  message(FATAL_ERROR "parloop needs isl, the integer set library, with its headers.\n"
                      "On Debian or Ubuntu: sudo apt-get install libisl-dev")
endif()
include_directories(SYSTEM ${ISL_INCLUDE})

if(PARLOOP_C_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
  return()
endif()

find_program(LLVM_22_CONFIG NAMES llvm-config-22 llvm-config)
if(LLVM_22_CONFIG)
  execute_process(COMMAND ${LLVM_22_CONFIG} --version OUTPUT_VARIABLE llvm_version ERROR_QUIET)
  execute_process(COMMAND ${LLVM_22_CONFIG} --includedir OUTPUT_VARIABLE llvm_include OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(EXISTS "${llvm_include}/llvm/Config/llvm-config.h")
  execute_process(COMMAND ${LLVM_22_CONFIG} --libdir OUTPUT_VARIABLE llvm_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND ${LLVM_22_CONFIG} --targets-built OUTPUT_VARIABLE llvm_targets OUTPUT_STRIP_TRAILING_WHITESPACE)
  # The archives may be for another processor than llvm-config's own, so their header says which.
  file(STRINGS ${llvm_include}/llvm/Config/llvm-config.h native_line REGEX "define LLVM_NATIVE_ARCH ")
  string(REGEX REPLACE ".* " "" native_target "${native_line}")
  execute_process(COMMAND ${LLVM_22_CONFIG} --link-static --libfiles
                          orcjit ${native_target} passes irreader amdgpu spirv lto dtlto option debuginfodwarf
                  OUTPUT_VARIABLE llvm_libraries OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT llvm_version MATCHES "^22\\." OR NOT llvm_libraries OR NOT EXISTS "${llvm_folder}/liblldELF.a")
  message(FATAL_ERROR "parloop needs LLVM 22 and its lld, with their headers and static libraries.\n"
                      "On Debian or Ubuntu: sudo apt-get install llvm-22-dev liblld-22-dev libzstd-dev zlib1g-dev\n"
                      "Elsewhere, pass -DLLVM_22_CONFIG=/path/to/llvm-config.")
endif()
separate_arguments(llvm_libraries)
list(FILTER llvm_libraries EXCLUDE REGEX "libPolly")
list(PREPEND llvm_libraries ${llvm_folder}/liblldELF.a ${llvm_folder}/liblldCommon.a)

# lld starts every target that LLVM has. Those that we do not use get a function that does nothing, and so stay out.
# The same goes for Polly, an optimiser that some builds of LLVM offer to lld.
set(unused_targets LINKER:--defsym=_Z18getPollyPluginInfov=pl_amdgpu_start_no_target)
separate_arguments(llvm_targets)
foreach(target ${llvm_targets})
  set(parts AsmParser)
  if(NOT target MATCHES "^(${native_target}|AMDGPU|SPIRV)$")
    list(APPEND parts Target TargetInfo TargetMC AsmPrinter)
  endif()
  foreach(part ${parts})
    list(APPEND unused_targets LINKER:--defsym=LLVMInitialize${target}${part}=pl_amdgpu_start_no_target)
  endforeach()
endforeach()

find_file(PARLOOP_OCML ocml.bc PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /opt/rocm PATH_SUFFIXES amdgcn/bitcode)
if(NOT PARLOOP_OCML)
  message(FATAL_ERROR "parloop needs ocml.bc, the mathematics for AMD's GPUs.\n"
                      "On Debian: sudo apt-get install rocm-device-libs\n"
                      "Elsewhere, pass -DPARLOOP_OCML=/path/to/ocml.bc.")
endif()
# The assembler includes that file, which link-time optimisation would not survive.
set_source_files_properties(lower/amdgpu/compiler.c PROPERTIES COMPILE_DEFINITIONS PL_OCML_PATH="${PARLOOP_OCML}"
                                                               COMPILE_OPTIONS -fno-lto OBJECT_DEPENDS ${PARLOOP_OCML})

# LLVM calls these two. Where their archives can go into a shared object, the wheel needs neither at run time.
include(CheckLinkerFlag)
find_library(ZLIB_ARCHIVE libz.a)
find_library(ZSTD_ARCHIVE libzstd.a)
set(pull_in LINKER:-u,compress2,-u,uncompress,-u,crc32,-u,ZSTD_compress2,-u,ZSTD_decompress,--exclude-libs,ALL)
check_linker_flag(C "-shared;${pull_in},${ZLIB_ARCHIVE},${ZSTD_ARCHIVE}" ARCHIVES_LINK)
if(ARCHIVES_LINK)
  list(APPEND llvm_libraries ${ZLIB_ARCHIVE} ${ZSTD_ARCHIVE})
else()
  list(APPEND llvm_libraries z zstd)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule NumPy)
python_add_library(_engine MODULE USE_SABI 3.11 WITH_SOABI ${compiler_sources} ${runtime_sources} ${extension_sources})
target_include_directories(_engine SYSTEM PRIVATE ${llvm_include} ${Python_NumPy_INCLUDE_DIRS})
target_compile_definitions(_engine PRIVATE PL_VERSION="${PROJECT_VERSION}")
# NumPy ships its C distributions as a static library, beside its headers.
find_library(NPYRANDOM libnpyrandom.a PATHS ${Python_NumPy_INCLUDE_DIRS}/../../random/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)
if(PARLOOP_OLD_GLIBC)
  target_sources(_engine PRIVATE tools/old_glibc.c)
  set_source_files_properties(tools/old_glibc.c PROPERTIES COMPILE_OPTIONS -fno-lto)
  list(APPEND llvm_libraries rt)
endif()
target_link_libraries(_engine PRIVATE ${NPYRANDOM} ${llvm_libraries} ${ISL_LIBRARY} OpenMP::OpenMP_C m ${CMAKE_DL_LIBS})
# LLVM's symbols stay private, so that it can share a process with another LLVM, such as Numba's.
file(CONFIGURE OUTPUT exports CONTENT "{ global: PyInit__engine; pl_memory_set_allocator; local: *; };\n")
target_link_options(_engine PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/exports LINKER:--gc-sections LINKER:--as-needed
                                    LINKER:-Bsymbolic ${unused_targets} $<$<CONFIG:Release>:LINKER:--strip-all>)
set_target_properties(_engine PROPERTIES LINKER_LANGUAGE CXX)

# A call clears and copies several small structs, for which GCC's default `rep` instructions are slow to start.
set(strategy "vector_loop:1024:noalign,libcall:-1:noalign")
include(CheckCCompilerFlag)
check_c_compiler_flag(-mmemset-strategy=${strategy} HAS_STRING_STRATEGIES)
if(PARLOOP_TUNE AND HAS_STRING_STRATEGIES)
  target_compile_options(_engine PRIVATE -mmemset-strategy=${strategy} -mmemcpy-strategy=${strategy})
endif()
# It also makes many calls into Python, which then need no stub.
target_compile_options(_engine PRIVATE -fno-plt)
include(CheckIPOSupported)
check_ipo_supported(RESULT has_lto LANGUAGES C)
set_target_properties(_engine PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${has_lto})
target_compile_options(_engine PRIVATE $<$<CONFIG:Release>:-O2>)
install(TARGETS _engine DESTINATION parloop)

# Debian's archive of isl cannot go into a shared object, so the wheel carries the shared library under its own name.
file(REAL_PATH ${ISL_LIBRARY} isl_file)
string(REGEX MATCH "libisl\\.so\\.[0-9]+" isl_name ${isl_file})
install(FILES ${isl_file} DESTINATION parloop RENAME ${isl_name})
set_target_properties(_engine PROPERTIES INSTALL_RPATH "$ORIGIN")

find_file(PARLOOP_SLEEF libsleefgnuabi.so.3 PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /usr/lib64)
if(PARLOOP_SLEEF)
  file(REAL_PATH ${PARLOOP_SLEEF} sleef_file)
  install(FILES ${sleef_file} DESTINATION parloop RENAME libsleefgnuabi.so.3)
endif()

# The package loads TBB itself, and only if it is asked for. So this is not linked with it, and a wheel need not carry it.
find_path(TBB_INCLUDE tbb/task_group.h)
if(TBB_INCLUDE)
  add_library(_tbb MODULE threading/tbb.cpp)
  set_target_properties(_tbb PROPERTIES PREFIX "lib" OUTPUT_NAME parloop_tbb)
  target_include_directories(_tbb SYSTEM PRIVATE ${TBB_INCLUDE})
  install(TARGETS _tbb DESTINATION parloop)
endif()
