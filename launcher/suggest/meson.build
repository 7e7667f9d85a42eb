suggest_sources = []
