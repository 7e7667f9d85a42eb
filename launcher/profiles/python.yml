# Python and PyPI; needs build
optional: true
build: true
tools: [python3, python, uv]
net: [pypi.org, files.pythonhosted.org]
env: [PYENV_VERSION]
