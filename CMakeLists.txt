# The usual out-of-tree install. Nothing is compiled, so GNU Radio's headers are not needed.
# See docs/install.md.
cmake_minimum_required(VERSION 3.16)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
file(READ pyproject.toml pyproject)
string(REGEX MATCH "\nversion = \"([^\"]+)\"" _ "${pyproject}")
project(gr-semcom VERSION ${CMAKE_MATCH_1} LANGUAGES NONE)

function(imports python code result)
    execute_process(COMMAND "${python}" -c "${code}" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    string(COMPARE EQUAL "${status}" 0 succeeded)
    set(${result} ${succeeded} PARENT_SCOPE)
endfunction()

# The Python on PATH if it has GNU Radio, else the system's.
find_program(PYTHON_ON_PATH python3)
foreach(python IN ITEMS "${PYTHON_ON_PATH}" /usr/bin/python3)
    imports("${python}" "from gnuradio import gr" found)
    if(found)
        set(PYTHON_EXECUTABLE "${python}" CACHE FILEPATH "The Python that has GNU Radio")
    endif()
endforeach()
imports("${PYTHON_EXECUTABLE}" "from gnuradio import gr" found)
if(NOT found)
    message(FATAL_ERROR "No GNU Radio: install 3.10, or name its Python with -DPYTHON_EXECUTABLE=")
endif()

string(REGEX MATCH "\ndependencies = \\[([^]]*)\\]" _ "${pyproject}")
string(REGEX MATCHALL "\"[^\"]+\"" dependencies "${CMAKE_MATCH_1}")
string(REPLACE "\"" "" dependencies "${dependencies}")
set(metadata "Metadata-Version: 2.1\nName: gr-semcom\nVersion: ${PROJECT_VERSION}\n")
foreach(dependency IN LISTS dependencies)
    string(APPEND metadata "Requires-Dist: ${dependency}\n")
    imports("${PYTHON_EXECUTABLE}" "from importlib.metadata import version
from packaging.requirements import Requirement
wanted = Requirement('${dependency}')
assert wanted.specifier.contains(version(wanted.name), True)" found)
    if(NOT found)
        string(APPEND missing " '${dependency}'")
    endif()
endforeach()
if(missing)
    execute_process(COMMAND "${PYTHON_EXECUTABLE}" -c "import numpy; print(numpy.__version__.split('.')[0])"
                    OUTPUT_VARIABLE numpy_major OUTPUT_STRIP_TRAILING_WHITESPACE)
    message(FATAL_ERROR "${PYTHON_EXECUTABLE} lacks packages. Install them, or make a venv with "
                        "--system-site-packages, install them there and name its Python with "
                        "-DPYTHON_EXECUTABLE=\n  pip install 'numpy==${numpy_major}.*'${missing}")
endif()

# A folder under the prefix that this Python searches, else the usual one.
execute_process(COMMAND "${PYTHON_EXECUTABLE}" -c "import os, site, sys
places = [os.path.relpath(folder, sys.argv[1]) for folder in site.getsitepackages()]
print(([p for p in places if p.startswith('lib')] + ['lib/python%d.%d/site-packages' % sys.version_info[:2]])[0])"
                        "${CMAKE_INSTALL_PREFIX}"
                OUTPUT_VARIABLE python_dir OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT GR_PYTHON_DIR)
    set(GR_PYTHON_DIR "${python_dir}")
endif()
message(STATUS "Python: ${PYTHON_EXECUTABLE}, with the modules in ${GR_PYTHON_DIR}")

# The package finds its own codecs, waveforms and beam methods through these entry points.
string(REGEX MATCHALL "\\[project.entry-points.[^]]*\\][^[]*" groups "${pyproject}")
string(JOIN "" entry_points ${groups})
string(REPLACE "project.entry-points." "" entry_points "${entry_points}")
string(REPLACE "\"" "" entry_points "${entry_points}")

set(dist_info "${PROJECT_BINARY_DIR}/gr_semcom-${PROJECT_VERSION}.dist-info")
file(WRITE "${dist_info}/METADATA" "${metadata}")
file(WRITE "${dist_info}/entry_points.txt" "${entry_points}")
file(WRITE "${PROJECT_BINARY_DIR}/gr-semcom" "#!${PYTHON_EXECUTABLE}
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1] / '${GR_PYTHON_DIR}')
from semcom.cli import main

main()
")

install(DIRECTORY python/ DESTINATION "${GR_PYTHON_DIR}" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY models grc captures DESTINATION "${GR_PYTHON_DIR}/semcom/data" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY "${dist_info}" DESTINATION "${GR_PYTHON_DIR}")
install(PROGRAMS "${PROJECT_BINARY_DIR}/gr-semcom" DESTINATION bin)
file(GLOB_RECURSE definitions CONFIGURE_DEPENDS grc/*.yml)
install(FILES ${definitions} DESTINATION share/gnuradio/grc/blocks)
install(DIRECTORY grc/examples/ DESTINATION share/gnuradio/examples/semcom)

# The block tests run on the source tree, before the install. They need pyproject.toml's `test` extra.
enable_testing()
file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/blocks/test_*.py)
foreach(test IN LISTS tests)
    get_filename_component(name "${test}" NAME_WE)
    add_test(NAME ${name} COMMAND "${PYTHON_EXECUTABLE}" -m pytest -p no:cacheprovider "${test}")
    set_tests_properties(${name} PROPERTIES ENVIRONMENT
                         "PYTHONPATH=${PROJECT_SOURCE_DIR}/python:${PROJECT_BINARY_DIR}:$ENV{PYTHONPATH}")
endforeach()
