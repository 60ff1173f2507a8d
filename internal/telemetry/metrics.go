package telemetry

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/version"
)

// Metrics counts what a process has done. Prometheus's client would add to the start-up
// time of every command, for a format of three kinds of line. The zero value is ready.
type Metrics struct {
	mutex  sync.Mutex
	values map[series]float64
}

type metric struct{ name, kind, help string }

var (
	buildInfo       = metric{"intact_build_info", "gauge", "The version of the program."}
	exitCode        = metric{"intact_run_exit_code", "gauge", "The exit code of the run."}
	runEnded        = metric{"intact_run_end_timestamp_seconds", "gauge", "When the run ended."}
	tablesRunning   = metric{"intact_tables_running", "gauge", "Tables that are being loaded."}
	tableRuns       = metric{"intact_table_runs_total", "counter", "Loads of a table, by how they ended."}
	tableSuccess    = metric{"intact_table_success", "gauge", "Whether the table's last load succeeded."}
	tableSeconds    = metric{"intact_table_duration_seconds", "gauge", "How long the table's last load took."}
	tableSucceeded  = metric{"intact_table_last_success_timestamp_seconds", "gauge", "When a load of the table last succeeded."}
	rowsExported    = metric{"intact_rows_exported_total", "counter", "Rows read from the source."}
	rowsLoaded      = metric{"intact_rows_loaded_total", "counter", "Rows published."}
	rowsQuarantined = metric{"intact_rows_quarantined_total", "counter", "Rows set aside."}
	valuesAltered   = metric{"intact_values_altered_total", "counter", "Values changed by a declared loss."}
	parts           = metric{"intact_parts_total", "counter", "Parts and chunks that this worker took, by how they ended."}
	partRows        = metric{"intact_part_rows_total", "counter", "Rows that this worker read in parts and chunks."}
)

type series struct {
	metric
	labels string
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(name, value string) string {
	return name + `="` + labelEscapes.Replace(strings.ToValidUTF8(value, "\uFFFD")) + `"`
}

func (m *Metrics) update(change func(values map[series]float64)) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.values == nil {
		m.values = map[series]float64{{buildInfo, label("version", version.String())}: 1}
	}
	change(m.values)
}

func (*Metrics) Planned(int)          {}
func (*Metrics) Noted(string, string) {}

func (m *Metrics) Started(*engine.Progress) {
	m.update(func(values map[series]float64) { values[series{metric: tablesRunning}]++ })
}

func (m *Metrics) Finished(started *engine.Progress, t report.Table) {
	table := label("table", t.Table) + "," + label("target", t.Target)
	m.update(func(values map[series]float64) {
		if started != nil {
			values[series{metric: tablesRunning}]--
		}
		values[series{tableRuns, table + "," + label("status", string(t.Status))}]++
		values[series{rowsExported, table}] += float64(t.RowsExported)
		values[series{rowsLoaded, table}] += float64(t.RowsLoaded)
		values[series{rowsQuarantined, table}] += float64(t.RowsQuarantined)
		values[series{valuesAltered, table}] += float64(t.ValuesAltered)
		values[series{tableSeconds, table}], values[series{tableSuccess, table}] = t.Seconds, 0
		if t.Status == report.Succeeded {
			values[series{tableSucceeded, table}], values[series{tableSuccess, table}] = float64(time.Now().Unix()), 1
		}
	})
}

// CountPart adds a part or chunk that a worker took.
func (m *Metrics) CountPart(rows int64, succeeded bool) {
	status := report.Failed
	if succeeded {
		status = report.Succeeded
	}
	m.update(func(values map[series]float64) {
		values[series{parts, label("status", string(status))}]++
		values[series{metric: partRows}] += float64(rows)
	})
}

// Exit notes how a one-shot run ended.
func (m *Metrics) Exit(code int) {
	m.update(func(values map[series]float64) {
		values[series{metric: exitCode}], values[series{metric: runEnded}] = float64(code), float64(time.Now().Unix())
	})
}

// Text returns the metrics in Prometheus's text format.
func (m *Metrics) Text() []byte {
	var text bytes.Buffer
	m.update(func(values map[series]float64) {
		var last metric
		byName := func(a, b series) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.labels, b.labels)) }
		for _, s := range slices.SortedFunc(maps.Keys(values), byName) {
			if s.metric != last {
				last = s.metric
				fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", s.name, s.help, s.kind)
			}
			fmt.Fprintln(&text, strings.TrimSuffix(s.name+"{"+s.labels+"}", "{}"), strconv.FormatFloat(values[s], 'f', -1, 64))
		}
	})
	return text.Bytes()
}

func (m *Metrics) ServeHTTP(response http.ResponseWriter, _ *http.Request) {
	response.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = response.Write(m.Text()) // a scraper that has gone will ask again
}
