package server

import (
	"context"

	"github.com/intact-el/intact/internal/testbed/tool"
)

func startMariaDB(ctx context.Context, in *instance) error {
	install := []string{"--datadir=" + in.path("data"), "--skip-test-db", "--skip-name-resolve", "--debug-no-sync"}
	if err := in.initialize(ctx, tool.MariaDB.Bin("mariadb-install-db"), install...); err != nil {
		return err
	}
	// Debian's own configuration makes utf8mb4 the default too.
	options := append(storageOptions(in), "--character-set-server=utf8mb4")
	if !in.durable {
		options = append(options, "--debug-no-sync")
	}
	return serveMySQL(ctx, in, tool.MariaDB.Bin("mariadbd"), options)
}
