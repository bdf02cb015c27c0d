npuref_require(OpenSSL libssl-dev openssl COMPONENTS Crypto)

npuref_library(ttk case_name.cpp dump.cpp range_data.cpp replay.cpp row_case.cpp token_buffers.cpp
  PUBLIC npuref::io npuref::runtime
  PRIVATE npuref::verify fmt::fmt OpenSSL::Crypto)

npuref_test(ttk ttk_test.cpp LINK npuref::ttk npuref::verify)
