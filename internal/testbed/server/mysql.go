package server

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/intact-el/intact/internal/testbed/tool"
)

func startMySQL(ctx context.Context, in *instance) error {
	mysqld := tool.MySQL.Bin("mysqld")
	options := append([]string{"--no-defaults"}, storageOptions(in)...)
	if err := in.initialize(ctx, mysqld, append(slices.Clip(options), "--initialize-insecure", "--innodb-flush-method=nosync")...); err != nil {
		return err
	}
	// The X plugin would listen on every address.
	options = append(options, "--mysqlx=0", "--innodb-buffer-pool-size=1G")
	if !in.durable {
		options = append(options, "--innodb-flush-method=nosync", "--sync-binlog=0")
	}
	return serveMySQL(ctx, in, mysqld, options)
}

// storageOptions are what MySQL and MariaDB need both to initialize and to serve.
func storageOptions(in *instance) []string {
	options := []string{"--datadir=" + in.path("data")}
	if os.Geteuid() == 0 {
		options = append(options, "--user=root")
	}
	return options
}

// serveMySQL starts an initialized MySQL or MariaDB.
func serveMySQL(ctx context.Context, in *instance, program string, options []string) error {
	setup := fmt.Sprintf(`CREATE USER %[1]s IDENTIFIED BY '%[2]s';
GRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;
DROP USER IF EXISTS 'root'@'localhost', 'root'@'127.0.0.1', 'root'@'::1';
CREATE DATABASE intact;
`, user, in.password)
	if err := in.write("setup.sql", setup); err != nil {
		return err
	}
	options = append(options,
		"--bind-address="+host, "--port="+in.port, "--socket="+in.path("socket"), "--skip-name-resolve",
		"--init-file="+in.path("setup.sql"),
		"--ssl-ca="+in.path("ca.pem"), "--ssl-cert="+in.path("cert.pem"), "--ssl-key="+in.path("key.pem"),
		"--max-connections="+maxConnections, "--max-allowed-packet=256M",
		// Fault tests cut connections on purpose; that must not block the host.
		"--max-connect-errors=1000000",
	)
	if !in.durable {
		options = append(options, "--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0")
	}
	in.export(in.client.Variable(), in.url("mysql", in.port, "intact"))
	return in.serve(ctx, os.Kill, program, options...)
}
