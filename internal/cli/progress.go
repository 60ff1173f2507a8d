package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/intact-el/intact/internal/engine"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/report"
)

const (
	redrawEvery = 150 * time.Millisecond
	logEvery    = 10 * time.Second
	nameWidth   = 24
)

// progress shows running tables: as live bars on a terminal, and as plain lines in a pipe.
type progress struct {
	out io.Writer
	// bars is nil in a pipe.
	bars   *mpb.Progress
	ticker *time.Ticker
	closed chan struct{}

	mutex           sync.Mutex
	running         map[*engine.Progress]runningTable
	total, finished int
}

type runningTable struct {
	started time.Time
	bar     *mpb.Bar
}

func newProgress(out io.Writer) *progress {
	p := &progress{out: out, ticker: time.NewTicker(logEvery), closed: make(chan struct{}), running: map[*engine.Progress]runningTable{}}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		p.bars = mpb.New(mpb.WithOutput(out), mpb.WithRefreshRate(redrawEvery))
		p.out = p.bars
		p.ticker.Reset(redrawEvery)
	}
	go func() {
		for {
			select {
			case <-p.ticker.C:
				p.update()
			case <-p.closed:
				return
			}
		}
	}()
	return p
}

func (p *progress) Planned(tables int) { p.total = tables }

func (p *progress) Started(table *engine.Progress) {
	running := runningTable{started: time.Now()}
	if p.bars != nil {
		name := runewidth.FillRight(runewidth.Truncate(report.Printable(table.Table), nameWidth, "…"), nameWidth)
		running.bar = p.bars.New(0, mpb.BarStyle().Lbound("").Filler("━").Tip("╸").Padding(" ").Rbound(""),
			mpb.BarWidth(16),
			mpb.PrependDecorators(decor.Name(name)),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return status(table, time.Since(running.started)) })))
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.running[table] = running
}

func (p *progress) Noted(table, note string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.log("%s: %s", table, note)
}

func (p *progress) Finished(table *engine.Progress, result report.Table) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if bar := p.running[table].bar; bar != nil {
		bar.Abort(true)
	}
	delete(p.running, table)
	p.finished++
	outcome := string(result.Status)
	if result.Status == report.Succeeded {
		outcome = fmt.Sprintf("%s in %.2f s", report.Count(result.RowsLoaded, "row"), result.Seconds)
	}
	p.log("[%d/%d] %s: %s", p.finished, p.total, result.Table, outcome)
}

func (p *progress) update() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for table, running := range p.running {
		if running.bar == nil {
			p.log("%s: %s", table.Table, status(table, time.Since(running.started)))
		} else if rows := table.Rows(); table.Estimate > 0 {
			running.bar.SetTotal(max(table.Estimate, rows+1), false)
			running.bar.SetCurrent(rows)
		}
	}
}

func (p *progress) log(format string, args ...any) {
	fmt.Fprintln(p.out, report.Printable(fault.WithoutPasswords(fmt.Sprintf(format, args...))))
}

// Close follows the last Finished.
func (p *progress) Close() {
	p.ticker.Stop()
	close(p.closed)
	if p.bars != nil {
		p.bars.Wait()
	}
}

func status(table *engine.Progress, elapsed time.Duration) string {
	rows := table.Rows()
	text := report.Count(rows, "row")
	if phase := table.Phase(); phase != engine.Extracting || rows == 0 {
		return text + ", " + phase.String()
	}
	rate := float64(rows) / elapsed.Seconds()
	text += ", " + humanize.Comma(int64(rate)) + "/s"
	if table.Estimate > rows {
		text += fmt.Sprintf(", %s left", time.Duration(float64(table.Estimate-rows)/rate+1)*time.Second)
	}
	return text
}
