npuref_require(OpenSSL libssl-dev openssl COMPONENTS Crypto)

# What the judge and the shape checker need, without OpenSSL.
npuref_library(ttk_formats cells.cpp columns.cpp criteria.cpp csv.cpp PUBLIC npuref::io PRIVATE fmt::fmt)

npuref_library(ttk case_name.cpp conversion.cpp dump.cpp range_data.cpp replay.cpp row_case.cpp token_buffers.cpp
  PUBLIC npuref::runtime npuref::ttk_formats
  PRIVATE fmt::fmt OpenSSL::Crypto)

npuref_test(ttk csv_test.cpp ttk_test.cpp LINK npuref::judge npuref::ttk)
