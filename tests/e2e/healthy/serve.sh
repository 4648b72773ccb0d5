#!/bin/bash
# Starts the server that is named, on a unix socket in this folder, gives it a light load, and stops it.
set -euo pipefail

# await_answer CLIENT...
await_answer() {
    until [ -S socket ] && "$@" >/dev/null 2>&1; do
        kill -0 $!
        sleep 0.05
    done
}

# One client that keeps its connection, and one that does not.
fetch_pages() {
    local fetch=(curl -fsS --noproxy '*' --compressed --unix-socket socket)
    await_answer "${fetch[@]}" http://localhost/part0/file0.txt
    "${fetch[@]}" "http://localhost/part0/file0.txt?[1-$1]" >/dev/null
    "${fetch[@]}" -H 'Connection: close' "http://localhost/part1/file[1-1481:40].txt?[1-10]" >/dev/null
    kill $!
    wait $! || true
}

case $1 in
redis)
    # The server is this same file under another name, and its own package would start a service.
    ln -s "$(command -v redis-check-rdb)" redis-server
    ./redis-server --port 0 --unixsocket socket --save '' --appendonly yes --logfile log &
    await_answer redis-cli -s socket ping
    redis-benchmark -s socket -n 10000 -c 4 -r 500 -t set,get,incr -q
    redis-cli -s socket shutdown nosave
    wait $!
    ;;
nginx)
    cat >nginx.conf <<END
daemon off;
user $(id -un) $(id -gn);
pid pid;
worker_processes 2;
events {}
http {
    access_log access.log;
    $(printf '%s_temp_path .; ' client_body proxy fastcgi uwsgi scgi)
    gzip on;
    gzip_types text/plain;
    server { listen unix:$PWD/socket; root $IN/tree; }
}
END
    nginx -p "$PWD" -e error.log -c nginx.conf &
    fetch_pages 2000
    ;;
lighttpd)
    printf 'server.%s = "%s"\n' bind "$PWD/socket" document-root "$IN/tree" errorlog "$PWD/log" >conf
    lighttpd -D -f conf &
    fetch_pages 2000
    ;;
python)
    /usr/bin/python3 -c '
import http.server, os, socketserver
class Handler(http.server.SimpleHTTPRequestHandler):
    def address_string(self): return "local"
server = socketserver.ThreadingUnixStreamServer("socket", Handler)
os.chdir(os.environ["IN"] + "/tree")
server.serve_forever()' 2>log &
    fetch_pages 1000
    ;;
flask)
    PYTHONMALLOC=malloc /usr/bin/python3 "$HERE/flask_app.py" "${@:2}" 2>log &
    fetch_pages 800
    ;;
node)
    node -e '
require("http").createServer((request, reply) =>
    require("fs").readFile(process.env.IN + "/tree" + request.url.split("?")[0],
                           (error, page) => reply.end(page))).listen("socket")' &
    fetch_pages 2000
    ;;
esac
