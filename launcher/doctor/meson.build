doctor_sources = []
