/* A kernel module that does nothing, for real DKMS to build. driver_files.py fills in the marked words. */
#include <linux/module.h>

/* A test breaks one branch's build by writing this file. */
#if __has_include("/run/lab/break-@BRANCH@.h")
#include "/run/lab/break-@BRANCH@.h"
#endif

MODULE_DESCRIPTION("stand-in");
MODULE_VERSION("@VERSION@");
MODULE_LICENSE("@LICENCE@");
