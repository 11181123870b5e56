TOP = ..
