package clickhouse

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"

	"github.com/intact-el/intact/internal/connector"
)

// step is a statement of a script.
type step struct {
	sql string
	// onlyIf, if set, is a query that has no row where the statement would change none. A mutation touches every part even then.
	onlyIf string
}

func stepsOf(statements []string) []step {
	steps := make([]step, len(statements))
	for i, statement := range statements {
		steps[i].sql = statement
	}
	return steps
}

// A statement that changes a target starts with a comment that names the target, and runs under that name as its query_id.
// The server runs only one query with an id, so the statement waits for any that a killed run left running.
var turnMark = regexp.MustCompile(`^/\* (intact-rows-\w+) \*/`)

const turnPause = 100 * time.Millisecond

func (s *sink) takingTurns(target connector.TableName, steps []step) []step {
	name := sha256.Sum256([]byte(syntax.Table(s.qualify(target))))
	mark := fmt.Sprintf("/* intact-rows-%x */ ", name[:8])
	for i := range steps {
		steps[i].sql = mark + steps[i].sql
	}
	return steps
}

// Exec runs one statement.
func (s *sink) Exec(ctx context.Context, statement string) error {
	return s.run(ctx, step{sql: statement})
}

func (s *sink) run(ctx context.Context, step step) error {
	mark := turnMark.FindStringSubmatch(step.sql)
	if mark == nil {
		return s.session.Exec(ctx, step.sql)
	}
	if err := s.require(exactChanges, "a publish could go on before its last step has ended"); err != nil {
		return err
	}
	if step.onlyIf != "" {
		var found textRows
		if err := s.inTurn(ctx, mark[1], step.onlyIf, &found); err != nil || len(found) == 0 {
			return err
		}
	}
	return s.inTurn(ctx, mark[1], step.sql, nil)
}

func (s *sink) inTurn(ctx context.Context, id, statement string, blocks proto.Result) error {
	for pause := time.Millisecond; ; pause = min(2*pause, turnPause) {
		err := s.query(ctx, request{sql: statement, id: id, settings: s.applied}, blocks)
		if !ch.IsErr(err, proto.ErrQueryWithSameIDIsAlreadyRunning) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
