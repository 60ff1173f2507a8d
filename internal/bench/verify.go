package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/intact-el/intact/internal/testbed/client"
)

// verifyTool is no copier. It is timed on a copy of orders that has been spoiled.
const verifyTool = "verify"

// spoilers change one digit, swap two values and duplicate a row. The other sinks would have to rebuild the table to take a duplicate.
var spoilers = map[string]string{
	"postgres": `UPDATE orders SET total = total + 0.0001 WHERE id = 7;
		UPDATE orders SET quantity = 23 - quantity WHERE id IN (10, 11);
		ALTER TABLE orders DROP CONSTRAINT orders_pkey;
		INSERT INTO orders SELECT * FROM orders WHERE id = 2`,
	"clickhouse": `SET mutations_sync = 1;
		ALTER TABLE orders UPDATE total = total + toDecimal64('0.0001', 4) WHERE id = 7;
		ALTER TABLE orders UPDATE quantity = 23 - quantity WHERE id IN (10, 11);
		INSERT INTO orders SELECT * FROM orders WHERE id = 2`,
}

func (b *bench) canVerify(route string) bool {
	from, to, _ := strings.Cut(route, "-")
	return b.shape.name == "orders" && !slices.Contains(streamRoutes, route) && !isFile(from) && spoilers[to] != ""
}

func (b *bench) runVerify(ctx context.Context, from source, to client.Database) (usage, error) {
	if _, err := b.runIntact(ctx, from, to); err != nil {
		return usage{}, err
	}
	if err := to.Exec(ctx, spoilers[to.Server.System]); err != nil {
		return usage{}, err
	}
	cmd := exec.CommandContext(ctx, b.intact, "verify", from.address, to.URL.String(), "--table", table)
	start := time.Now()
	out, err := cmd.CombinedOutput()
	if !strings.Contains(string(out), "Differences: 1 extra row, 3 changed rows.") {
		return usage{}, fmt.Errorf("it did not find just what was spoiled: %w\n%s", err, out)
	}
	return usageOf(cmd, start), nil
}
