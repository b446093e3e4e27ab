add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE pixrush::pixrush)

add_executable(decode-c decode.c)
target_link_libraries(decode-c PRIVATE pixrush::pixrush)
set_target_properties(decode-c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
