package server

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/intact-el/intact/internal/testbed/tool"
)

const nobody = 65534

func startPostgres(ctx context.Context, in *instance) error {
	if err := in.write("password", in.password); err != nil {
		return err
	}
	// PostgreSQL refuses to run as root.
	if os.Geteuid() == 0 {
		in.owner = nobody
		err := filepath.WalkDir(in.dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return os.Chown(path, nobody, nobody)
		})
		if err != nil {
			return err
		}
	}
	err := in.initialize(ctx, tool.Postgres.Bin("initdb"), "--pgdata="+in.path("data"), "--no-sync",
		"--username="+user, "--pwfile="+in.path("password"), "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8")
	if err != nil {
		return err
	}
	options := []string{
		"-D", in.path("data"),
		"--listen_addresses=" + host, "--port=" + in.port, "--unix_socket_directories=",
		"--ssl=on", "--ssl_cert_file=" + in.path("cert.pem"), "--ssl_key_file=" + in.path("key.pem"),
		"--max_connections=" + maxConnections,
	}
	if !in.durable {
		options = append(options, "--fsync=off", "--synchronous_commit=off", "--full_page_writes=off")
	}
	in.export(in.client.Variable(), in.url("postgres", in.port, "postgres"))
	// SIGQUIT is the immediate shutdown, which still ends the backends and frees shared memory.
	return in.serve(ctx, syscall.SIGQUIT, tool.Postgres.Bin("postgres"), options...)
}
