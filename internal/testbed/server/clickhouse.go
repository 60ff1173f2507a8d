package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/intact-el/intact/internal/testbed/client"
	"github.com/intact-el/intact/internal/testbed/tool"
)

// ClickHouseCommand is the first argument with which a program that calls
// Start is run again as a child process. It must then call RunClickHouse.
const ClickHouseCommand = "clickhouse-local"

// RunClickHouse runs clickhouse-local in this process.
func RunClickHouse(args []string) error {
	return runChDB(filepath.Join(tool.ClickHouse.Dir(), "libchdb.so"), append([]string{"clickhouse"}, args...))
}

const clickHouseConfig = `<clickhouse><users_config>%s</users_config></clickhouse>`

// clickhouse-local logs itself in as default with no password, so that user may
// only start the server. It has no CREATE USER; reader is for tests of privileges.
const clickHouseUsers = `<clickhouse>
  <profiles><default/></profiles>
  <users>
    <default>
      <password/>
      <grants>
        <query>GRANT SYSTEM LISTEN ON *.*</query>
        <query>GRANT CREATE DATABASE ON intact.*</query>
        <query>GRANT SELECT ON system.numbers</query>
      </grants>
    </default>
    <%[1]s>
      <password>%[2]s</password>
      <access_management>1</access_management>
    </%[1]s>
    <reader>
      <password>%[2]s</password>
      <grants><query>GRANT SELECT, SHOW ON *.*</query></grants>
    </reader>
  </users>
</clickhouse>`

// clickhouse-local serves only while a query runs, so the last one never ends.
const clickHouseServe = `CREATE DATABASE IF NOT EXISTS intact; SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP;
SELECT sleepEachRow(1) FROM system.numbers SETTINGS max_block_size = 1 FORMAT Null`

func startClickHouse(ctx context.Context, in *instance) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	httpPort, err := in.freePort()
	if err != nil {
		return err
	}
	err = errors.Join(
		in.write("config.xml", fmt.Sprintf(clickHouseConfig, in.path("users.xml"))),
		in.write("users.xml", fmt.Sprintf(clickHouseUsers, user, in.password)),
		in.terminateTLS(ClickHouseTLSVariable, in.port),
		in.terminateTLS(ClickHouseHTTPSVariable, httpPort),
	)
	if err != nil {
		return err
	}
	in.export(in.client.Variable(), in.url("clickhouse", in.port, "intact"))
	in.export(client.ClickHouseHTTPVariable, in.url("clickhouse+http", httpPort, "intact"))
	// A zone with daylight saving shows up code that relies on UTC.
	in.zone = "America/New_York"
	// A failed native login, or a reset connection, can abort clickhouse-local.
	in.restarts = true
	return in.serve(ctx, os.Kill, self, ClickHouseCommand,
		"--config-file", in.path("config.xml"), "--path", in.path("data"),
		"--listen_host", host, "--tcp_port", in.port, "--http_port", httpPort,
		"--query", clickHouseServe)
}
