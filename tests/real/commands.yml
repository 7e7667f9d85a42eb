# What an agent types on a normal day; see test_commands.py. Each entry is a script for bash, or a
# mapping whose `before` runs first and unconfined. $T is a free name in /tmp.

files:
  ls-root: ls /
  ls-long: ls -lR --time-style=+ src
  find: find . -name '*.c' -not -path './.git/*' | sort
  grep: grep -rn answer src | sort
  ripgrep: rg --sort path -n answer .
  sed-in-place: sed -i s/42/43/ src/answer.c && cat src/answer.c
  awk-sort-uniq: awk '{ print $1 }' src/* | sort | uniq -c
  copy-and-diff: cp -a src copy && echo >>copy/answer.c; diff -ru src copy | tail -n +4
  tar: tar czf $T.tgz src && mkdir $T && tar xzf $T.tgz -C $T && diff -r src $T/src && echo same
  zip: zip -qr $T.zip src && unzip -qd $T $T.zip && ls $T/src
  rsync: rsync -a src/ $T/ && ls $T
  patch: sed s/42/7/ src/answer.c >$T; diff -u src/answer.c $T >$T.diff; patch src/answer.c <$T.diff
  jq: jq .name package.json
  sqlite: sqlite3 $T.db 'pragma journal_mode=wal; create table t(a); insert into t values (1); select * from t'
  links: ln -s src/answer.c soft && ln src/answer.c hard && readlink -f soft && stat -c %h hard
  chmod-and-run: printf '#!/bin/sh\necho ran\n' >run.sh && chmod +x run.sh && ./run.sh
  du-df: du -s --apparent-size src && df . >/dev/null
  process-substitution: diff <(echo a) <(echo b); cat <<<here
  dev-stderr: (echo out >/dev/stdout; echo err | tee /dev/stderr) 2>&1 | cat

tmp:
  redirect: echo hello >$T.txt && cat $T.txt && rm $T.txt
  script: printf '#!/bin/bash\necho "$0"\n' >$T.sh && chmod +x $T.sh && $T.sh
  compile: gcc src/answer.c -o $T && $T && gcc -O2 src/answer.c -o $T && $T
  build-directory: mkdir -p $T/build && cd $T/build && gcc $OLDPWD/src/answer.c && ./a.out && rm -rf $T
  mktemp: cd $(mktemp -d -p /tmp) && touch a $(mktemp -p /tmp) && ls && rm -r $PWD
  move-in-and-out: mv src $T && mv $T src && echo new >$T && mv $T src/new && ls src
  glob: touch $T.1 $T.2 && ls $T.* && rm $T.*
  fifo: mkfifo $T; cat $T & echo through >$T; wait
  flock: flock $T.lock echo locked
  clone: git clone -q . $T && git -C $T log --format=%s
  venv: python3 -m venv $T && $T/bin/python -c 'print(6 * 7)'
  shm-directory: mkdir /dev/shm/${T##*/} && echo fast >/dev/shm/${T##*/}/f && cat /dev/shm/${T##*/}/f

processes:
  ps: sleep 9 & sleep 0.2; ps -o comm= -p $!; kill $!
  pkill: sleep 91 & sleep 0.2; pkill -P $$ -x sleep; wait $!; echo $?
  timeout: timeout 0.2 sleep 9; echo $?
  xargs: seq 20 | xargs -P 4 -n 1 echo | sort -n | tail -1
  nohup: nohup sh -c 'echo away' >$T.log 2>&1 & wait; cat $T.log
  nice: nice -n 5 nice; ulimit -n 64; ulimit -n
  script: script -qec 'test -t 1 && echo terminal' /dev/null
  tmux: tmux -L ${T##*/} new -d 'echo pane; sleep 9' && sleep 1 && tmux -L ${T##*/} capture-pane -p | head -1; tmux -L ${T##*/} kill-server
  thread-name: |
    python3 -c 'import ctypes, threading
    t = threading.Thread(target=threading.Event().wait, daemon=True); t.start()
    print(ctypes.CDLL(None).pthread_setname_np(ctypes.c_ulong(t.ident), b"worker"))'
  oom-score: choom -n 100 -- cat /proc/self/oom_score_adj
  system: uname -s; nproc; id -u; free >/dev/null; head -1 /etc/os-release
  strace: strace -o /dev/null true && echo traced

git:
  status-diff: echo >>notes; git status --short; git diff --stat
  commit: echo >>notes; git commit -qam Second && git log --format='%an %s'
  branch-and-merge: git switch -qc topic && echo >>notes && git commit -qam Topic && git switch -q main && git merge --ff-only -q topic && git log --format=%s
  rebase: git switch -qc topic && touch a && git add a && git commit -qm A && git switch -q main && git commit -q --allow-empty -m B && git rebase -q main topic && git log --format=%s
  stash: echo >>notes; git stash -q && git stash pop -q && git status --short
  tag-blame-gc: git tag -a v1 -m One && git describe && git blame -s notes | cut -d')' -f2 && git gc -q
  branch-rename: git branch topic && git branch -m topic other && git branch
  branch-delete: git branch -q -t topic main && git branch -qD topic && git branch
  remote-add: git remote add upstream https://git.example.org/project.git && git remote -v
  config: git config user.name Other && git config core.autocrlf input && git config user.name
  init: git init -q sub && git -C sub commit -q --allow-empty -m First && git -C sub log --format=%s
  worktree: git worktree add -q $T -b side && ls $T && git worktree remove $T
  hook:
    before: printf '#!/bin/sh\necho checked\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
    run: git commit -q --allow-empty -m Second
  signed-commit:
    before: git config --global gpg.format ssh; git config --global commit.gpgsign true; git config --global user.signingkey ~/.ssh/id_ed25519
    run: git commit -q --allow-empty -m Second && git log -1 --format=%s
  push-over-ssh:
    before: git init -q --bare ~/remote.git; git remote add origin ssh://git.example.org:2222$HOME/remote.git
    run: git push -qu origin main && git status -sb && git pull
  submodule:
    before: git clone -q --bare . ~/library.git; git submodule -q add ssh://git.example.org:2222$HOME/library.git library; git commit -qm Library; git submodule -q deinit library; rm -rf .git/modules
    run: git submodule -q update --init && ls library
  tracking-switch:
    before: git clone -q --bare . ~/remote.git; git -C ~/remote.git branch topic; git remote add origin ~/remote.git; git fetch -q
    run: git switch topic && git status -sb
  set-hooks-path: git config core.hooksPath .husky

network:
  curl: curl -sS https://api.example.org/hello
  curl-without-proxy: curl -sS --noproxy '*' https://api.example.org/hello
  python-urllib: python3 -c 'import urllib.request as u; print(u.urlopen("https://api.example.org/hello").read())'
  python-http-client: python3 -c 'import http.client as h; c = h.HTTPSConnection("api.example.org"); c.request("GET", "/hello"); print(c.getresponse().read())'
  node-fetch: /usr/bin/node -e 'fetch("https://api.example.org/hello").then(r => r.text()).then(console.log)'
  java-socket: |
    echo 'class Ask { public static void main(String[] a) throws Exception {
      System.out.println((char) new java.net.Socket("git.example.org", 2222).getInputStream().read()); } }' >Ask.java
    java Ask.java
  ssh: ssh -p 2222 git.example.org echo remote
  look-up: getent hosts api.example.org | awk '{ print $2 }'
  own-server: python3 -m http.server 8123 >/dev/null 2>&1 & curl -s --retry 9 --retry-connrefused localhost:8123/notes; kill $!
  own-udp: python3 -c 'import socket as s; a, b = s.socket(type=2), s.socket(type=2); a.bind(("127.0.0.1", 0)); b.sendto(b"hi", a.getsockname()); print(a.recv(9))'
  unix-socket: python3 -c 'import socket as s, sys; a, b = s.socket(1), s.socket(1); a.bind(sys.argv[1]); a.listen(); b.connect(sys.argv[1]); print(b.getpeername())' $T.sock
  postgres: initdb -A trust -N -D $T >/dev/null && pg_ctl -sw -D $T -o '-p 54329 -k /tmp' -l $T.log start && psql -h /tmp -p 54329 -d postgres -Atc 'select 6 * 7'; pg_ctl -s -D $T stop
  psql:
    before: initdb -A trust -N -D ~/db >/dev/null; echo 'host all all all trust' >>~/db/pg_hba.conf; pg_ctl -sw -D ~/db -o "-h db.example.org -k $HOME" -l ~/db.log start
    run: psql -h db.example.org -d postgres -Atc 'select 6 * 7'
    after: pg_ctl -s -D ~/db stop

toolchains:
  make: make -s -C src answer && src/answer
  cmake: printf 'cmake_minimum_required(VERSION 3.13)\nproject(a C)\nadd_executable(a src/answer.c)\n' >CMakeLists.txt; cmake -B $T >/dev/null && make -sC $T >/dev/null && $T/a
  c++: echo 'int main() { throw 1; }' | g++ -xc++ - && (./a.out; echo $?) 2>/dev/null
  pytest: |
    echo 'def test_it(tmp_path): assert tmp_path.is_dir()' >test_it.py; /usr/bin/python3 -m pytest -q | head -1
  multiprocessing: python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1, -2]))'
  pip: python3 -m venv .venv && .venv/bin/pip -q --disable-pip-version-check install answer && .venv/bin/python -c 'import answer'
  uv: uv venv -q -p /usr/bin/python3 && uv pip install -q answer && uv run -q python -c 'import answer'
  npm-install: npm install -s answer && npm test -s
  npm-ci:
    before: npm install -s answer; rm -r node_modules
    run: npm ci -s && npm test -s
  npx: npx -sy answer
  node-test: echo 'require("node:test")("it", () => {})' >it.test.js; node --test --test-reporter=dot
  pnpm-install: pnpm add -s answer && pnpm -s test
  pnpm-add-after-outside:
    before: pnpm add -s answer
    run: pnpm add -s other && ls node_modules
  yarn-install: yarn add answer >/dev/null 2>&1 && yarn exec answer | grep -x 42
  yarn-offline:
    before: yarn add answer >/dev/null 2>&1; rm -rf node_modules
    run: YARN_ENABLE_NETWORK=0 yarn install >/dev/null 2>&1 && yarn exec answer | grep -x 42
  javac: echo 'class It { public static void main(String[] a) { System.out.println(42); } }' >It.java; javac It.java && java It
  gradle: |
    mkdir -p src/main/java; echo 'class It { public static void main(String[] a) { System.out.println(42); } }' >src/main/java/It.java
    echo "plugins { id 'application' }; application { mainClass = 'It' }" >build.gradle; touch settings.gradle
    gradle -q run; gradle -q --stop
  perl-ruby: perl -e 'print 6 * 7'; ruby -rtempfile -e 'Tempfile.open { |f| puts f.size }'
  chromium: echo '<p id=a></p><script>a.textContent = 6 * 7</script>' >page.html; chromium --headless --no-sandbox --disable-dev-shm-usage --user-data-dir=$T --dump-dom page.html 2>/dev/null
  playwright: |
    node -e '(async () => { const browser = await require(process.argv[1]).chromium.launch({ executablePath: "/usr/bin/chromium" })
      const page = await browser.newPage(); await page.setContent("<button onclick=\"this.textContent = 42\">go</button>")
      await page.click("button"); await page.screenshot({ path: "page.png" })
      console.log(await page.textContent("button")); await browser.close() })()' $(dirname $(command -v gradle))/../lib/node_modules/playwright-core
