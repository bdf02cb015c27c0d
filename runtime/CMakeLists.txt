npuref_library(runtime operators.cpp run.cpp PUBLIC npuref::infer npuref::kernels npuref::reference)
