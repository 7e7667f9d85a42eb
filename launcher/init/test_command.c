#include "launcher/init/test_command.h"

#include "common/cleanup.h"
#include "launcher/json.h"

static bool has_any(const struct init_plan *plan, const char *names)
{
    for (struct span rest = span_str(names), word; span_take_word(&rest, &word);) {
        AUTO_FREE char *name = xmemdup(word.data, word.len);

        if (project_has(plan, name))
            return true;
    }
    return false;
}

struct mark {
    const char *files, *command;
};

/* The marks end in an empty one. */
static const char *first_marked(const struct init_plan *plan, const struct mark *mark)
{
    while (mark->files && !has_any(plan, mark->files))
        mark++;
    return mark->command;
}

static bool mentions(const struct init_plan *plan, const char *names, const char *text)
{
    AUTO_BUF struct buf content = {0};

    for (struct span rest = span_str(names), word; span_take_word(&rest, &word);) {
        AUTO_FREE char *name = xmemdup(word.data, word.len);
        AUTO_BUF struct buf one = {0};

        project_read(plan, name, &one);
        buf_format(&content, "\n%s", buf_str(&one));
    }
    return strstr(buf_str(&content), text);
}

/* "npm init" writes a script that only fails. */
static bool has_test_script(const struct init_plan *plan)
{
    AUTO_BUF struct buf text = {0};

    project_read(plan, "package.json", &text);
    AUTO_JSON json_t *package = json_loads(buf_str(&text), 0, NULL);
    const char *script =
        json_string_value(json_object_get(json_object_get(package, "scripts"), "test"));

    return script && *script && !strstr(script, "no test specified");
}

static const char *node_command(const struct init_plan *plan)
{
    static const struct mark marks[] = {{"pnpm-lock.yaml", "pnpm test"},
                                        {"yarn.lock", "yarn test"},
                                        {"bun.lock bun.lockb", "bun run test"},
                                        {0}};

    return has_test_script(plan) ? first_marked(plan, marks) ?: "npm test" : NULL;
}

static const char *python_command(const struct init_plan *plan)
{
    static const struct mark marks[] = {
        {"uv.lock", "uv run pytest"},           {"poetry.lock", "poetry run pytest"},
        {"Pipfile.lock", "pipenv run pytest"},  {".venv/bin/pytest", ".venv/bin/pytest"},
        {"venv/bin/pytest", "venv/bin/pytest"}, {0}};

    if (!has_any(plan, "pytest.ini conftest.py tests/conftest.py") &&
        !mentions(plan,
                  "pyproject.toml setup.cfg setup.py tox.ini Pipfile requirements.txt "
                  "requirements-dev.txt",
                  "pytest"))
        return NULL;
    return first_marked(plan, marks) ?: "python3 -m pytest";
}

static const char *make_command(const struct init_plan *plan)
{
    const char *names = "GNUmakefile Makefile makefile";

    if (mentions(plan, names, "\ntest:"))
        return "make test";
    return mentions(plan, names, "\ncheck:") ? "make check" : NULL;
}

const char *find_test_command(const struct init_plan *plan)
{
    static const struct mark marks[] = {
        {"Cargo.toml", "cargo test"},
        {"go.mod", "go test ./..."},
        {"gradlew", "./gradlew test"},
        {"build.gradle build.gradle.kts settings.gradle settings.gradle.kts", "gradle test"},
        {"mvnw", "./mvnw test"},
        {"pom.xml", "mvn test"},
        {0},
    };

    return node_command(plan)
               ?: first_marked(plan, marks) ?: python_command(plan) ?: make_command(plan);
}
