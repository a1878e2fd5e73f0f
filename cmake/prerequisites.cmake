# Names at once all the packages that are missing, where find_package would stop at the first.
find_program(Python_EXECUTABLE python3 REQUIRED)

function(ask_python variable code)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "${code}" OUTPUT_VARIABLE output
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${output}" PARENT_SCOPE)
endfunction()

function(require_prerequisites)
  ask_python(python_headers "import sysconfig; print(sysconfig.get_path('include'))")
  file(GLOB architecture_headers /usr/include/*-linux-gnu)
  file(STRINGS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/prerequisites.txt" rows REGEX "^[^#]")
  set(missing "")
  foreach(row IN LISTS rows)
    separate_arguments(row UNIX_COMMAND "${row}")
    list(POP_FRONT row package evidence)
    unset(path)
    if(evidence MATCHES "\\.h(pp)?$")
      find_file(path ${evidence} NO_CACHE
                PATHS "${python_headers}" /usr/local/include /usr/include ${architecture_headers})
    else()
      find_program(path ${evidence} NO_CACHE PATHS /usr/local/bin /usr/bin)
    endif()
    if(NOT path)
      string(APPEND missing " ${package}")
    endif()
  endforeach()
  if(missing)
    message(FATAL_ERROR "Building Pronghorn needs packages that are not installed. On Debian:\n"
                        "  sudo apt-get install${missing}\n")
  endif()
endfunction()

require_prerequisites()
