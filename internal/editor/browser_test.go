package editor_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/intact-el/intact/internal/testbed"
)

var screenshots = flag.String("screenshots", "", "a `folder` for a picture of each view")

// browser is a tab of headless Chromium. A script's error fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T, url string) browser {
	program, err := exec.LookPath("google-chrome")
	if err != nil {
		program = testbed.Tool(t, "chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	t.Cleanup(func() {
		cancel()
		<-done
	})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleException {
				t.Errorf("the page threw: %s", message.Text)
			}
		}
	}()
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1440, 900), chromedp.Navigate(url))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// until waits for a condition to hold while the page is idle.
func (b browser) until(format string, args ...any) {
	b.t.Helper()
	condition := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.body.ariaBusy === 'false' && Boolean("+condition+")")); holds {
			return
		}
	}
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
	b.t.Fatalf("never true: %s\n%.3000s", condition, text)
}

func (b browser) shows(id, text string) {
	b.t.Helper()
	b.until("document.getElementById(%q).textContent.includes(%q)", id, text)
}

// press focuses a control that is enabled, and then types.
func (b browser) press(id, keys string) {
	b.t.Helper()
	b.until("(e => { e.focus(); e.select?.(); return document.activeElement === e })(document.getElementById(%q))", id)
	b.do(chromedp.KeyEvent(keys))
}

func (b browser) click(id string) {
	b.t.Helper()
	b.press(id, kb.Enter)
}

// slowClick holds the mouse button down for as long as a person might.
func (b browser) slowClick(id string) {
	b.t.Helper()
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](fmt.Sprintf("(r => [r.x + 4, r.y + 4])(document.getElementById(%q).getBoundingClientRect())", id)))
	if err != nil {
		b.t.Fatal(err)
	}
	b.do(chromedp.MouseEvent(chromedp.MousePressed, at[0], at[1], chromedp.ButtonLeft, chromedp.ClickCount(1)))
	time.Sleep(150 * time.Millisecond)
	b.do(chromedp.MouseEvent(chromedp.MouseReleased, at[0], at[1], chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

func (b browser) shoot(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	b.until("true")
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		var picture []byte
		if err == nil {
			picture, err = chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), picture, 0o644)
		}
		if err != nil {
			b.t.Fatal(err)
		}
	}
}
