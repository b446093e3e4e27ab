# Writes the units in which the given kernels are compiled, and lists them in `result`. Most of a
# kernel's time goes into headers, which a unit reads once. Kernels of one folder name their
# constants alike, so they are dealt out in turn: they must be listed together, and be no more than
# there are units.
function(group_kernels result extension)
  set(count 13)
  set(index 0)
  foreach(source IN LISTS ARGN)
    math(EXPR unit "${index} % ${count}")
    math(EXPR index "${index} + 1")
    string(APPEND includes_${unit} "#include \"${source}\" // NOLINT\n")
  endforeach()
  set(units "")
  math(EXPR last "${count} - 1")
  foreach(unit RANGE ${last})
    set(file ${CMAKE_CURRENT_BINARY_DIR}/kernels/unit_${unit}.${extension})
    file(CONFIGURE OUTPUT ${file} CONTENT "${includes_${unit}}")
    list(APPEND units ${file})
  endforeach()
  set(${result} ${units} PARENT_SCOPE)
endfunction()
