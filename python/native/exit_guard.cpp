// As the interpreter exits, Python before 3.14 ends each daemon thread that asks for the GIL, by
// unwinding the thread's stack. That can happen under any call into Python. This module's frames
// hold Python objects, which cannot be released without the GIL, so their destructors must not run.
//
// The linker therefore routes the unwinding of every frame of this module through the function
// below, which lets such a thread sleep until the process ends, as Python 3.14 does.
#include <unistd.h>
#include <unwind.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names.
extern "C" _Unwind_Reason_Code __real___gxx_personality_v0(int version, _Unwind_Action actions,
                                                           _Unwind_Exception_Class kind,
                                                           _Unwind_Exception* exception,
                                                           _Unwind_Context* context);

extern "C" _Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                           _Unwind_Exception_Class kind,
                                                           _Unwind_Exception* exception,
                                                           _Unwind_Context* context) {
  if ((actions & _UA_FORCE_UNWIND) != 0) {
    while (true) {
      pause();
    }
  }
  return __real___gxx_personality_v0(version, actions, kind, exception, context);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
