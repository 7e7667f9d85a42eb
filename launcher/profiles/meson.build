profiles_sources = []
