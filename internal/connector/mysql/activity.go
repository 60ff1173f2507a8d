package mysql

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"sync"
	"time"

	"github.com/intact-el/intact/internal/connector"
)

const (
	// cacheRest is how long INNODB_TRX must go unread before the server fills it anew.
	cacheRest = 105 * time.Millisecond
	// freshTries bounds the wait for such a pause between other programs' reads.
	freshTries = 12
)

// activityWatch lets tables share one look at the open transactions, since each look keeps the next from being fresh.
type activityWatch struct {
	mu          sync.Mutex
	last        connector.Activity
	began, done time.Time
}

func (s source) Activity(ctx context.Context) (connector.Activity, error) {
	called, w := time.Now(), s.watch
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.began.After(called) {
		return w.last, nil
	}
	for try := 1; ; try++ {
		select {
		case <-time.After(time.Until(w.done.Add(cacheRest + mathrand.N(cacheRest)*time.Duration(try-1)/2))):
		case <-ctx.Done():
			return connector.Activity{}, context.Cause(ctx)
		}
		began := time.Now()
		var activity connector.Activity
		err := s.lookUp(ctx, func(c *conn) (err error) {
			activity, err = c.activity()
			return err
		})
		w.done = time.Now()
		switch stale := errors.Is(err, errStale); {
		case stale && try < freshTries:
			continue
		case stale:
			activity.Hidden = err.Error()
		case err != nil:
			return activity, err
		}
		w.last, w.began = activity, began
		return activity, nil
	}
}

var errStale = errors.New("another program reads INNODB_TRX so often that the server never refreshes it")

// A statement has taken its NOW() before InnoDB hears of it, as while it waits for a table.
const statementsQuery = `SELECT NOW(6), @@global.read_only + 0, SUM(USER = 'system user' AND COMMAND <> 'Daemon'),
  MAX(IF(ID <> CONNECTION_ID() AND COMMAND IN ('Query', 'Execute') AND LEFT(INFO, 100) NOT REGEXP '^[[:space:](]*(select|show)', TIME, NULL))
FROM information_schema.PROCESSLIST`

// transactionsQuery finds its own text among the transactions if the list is fresh. They start by the
// server's local clock, so it also gives the seconds by which that has been put back since yesterday.
const transactionsQuery = `SELECT /* %[1]s */ MAX(trx_mysql_thread_id = CONNECTION_ID() AND trx_query LIKE '%%%[1]s%%'),
  TIMESTAMPDIFF(SECOND, MIN(IF(trx_is_read_only, NULL, trx_started)), MAX(IF(trx_mysql_thread_id = CONNECTION_ID(), trx_started, NULL))),
  TIMESTAMPDIFF(SECOND, CONVERT_TZ(NOW(), '+00:00', 'SYSTEM'), CONVERT_TZ(NOW() - INTERVAL 1 DAY, '+00:00', 'SYSTEM') + INTERVAL 1 DAY)
FROM information_schema.INNODB_TRX`

func (c *conn) activity() (activity connector.Activity, err error) {
	r, err := c.query(statementsQuery)
	if err != nil {
		return activity, err
	}
	statements := r.first()
	if activity.Now, err = time.Parse(time.DateTime, statements.text(0)); err != nil {
		return activity, errMalformed
	}
	replica, err := c.replicates()
	if replica || statements.number(1) > 0 || statements.number(2) > 0 || c.server.isOn("wsrep_on") {
		activity.Hidden = "the server is a replica, or one node of a cluster"
	}
	if err != nil || activity.Hidden != "" {
		return activity, err
	}
	err = c.run([]step{{sql: "START TRANSACTION WITH CONSISTENT SNAPSHOT"}, {fmt.Sprintf(transactionsQuery, rand.Text()), func(_ *conn, answer result, err error) error {
		r = answer
		return err
	}}, {sql: "ROLLBACK"}})
	transactions := r.first()
	switch {
	case hasCode(err, deniedCodes...):
		activity.Hidden = "the account lacks the PROCESS privilege"
		return activity, nil
	case err != nil:
		return activity, err
	case transactions.number(0) == 0:
		return activity, errStale
	case r.warnings > 0:
		activity.Hidden = "the server has more transactions than INNODB_TRX lists"
	}
	if cmp.Or(statements.text(3), transactions.text(1)) != "" {
		// Both ages are in whole seconds, and counted from after Now.
		age := max(statements.number(3), transactions.number(1)+max(transactions.number(2), 0), 0) + 1
		activity.Oldest = activity.Now.Add(-time.Duration(age) * time.Second)
	}
	return activity, nil
}

// replicates also finds a replica that has been stopped, if the account may ask.
func (c *conn) replicates() (bool, error) {
	question := "SHOW SLAVE STATUS"
	if c.server.mysqlSince(8, 0, 22) {
		question = "SHOW REPLICA STATUS"
	}
	r, err := c.query(question)
	if err != nil && !endsSession(err) {
		return false, nil
	}
	return len(r.rows) > 0, err
}
