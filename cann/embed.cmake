# Writes OUTPUT, a source file that holds the text of FILES, which are relative to ROOT.
set(text "#include \"npuref/cann/kit.h\"\n\nstd::span<const npuref::cann::KitFile> npuref::cann::kit_files() {\n")
string(APPEND text "  static constexpr KitFile kFiles[] = {\n")
foreach(file IN LISTS FILES)
  file(READ "${ROOT}/${file}" content)
  string(APPEND text "      {\"${file}\", R\"npuref_kit(${content})npuref_kit\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${text}  };\n  return kFiles;\n}\n")
