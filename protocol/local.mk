libprotocol_a_SOURCES =
