package console

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/swell-io/swell/integration/rig"
)

var screenshots = flag.String("screenshots", "", "a `folder` for a screenshot of each page")

// A browser is one tab of a Chromium of its own.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser fails the test for a script's error, and for anything that the content security policy blocks.
func newBrowser(t *testing.T) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.IgnoreCertErrors, chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(rig.Patience), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, cancel := chromedp.NewContext(ctx)
	b := &browser{t, ctx}
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)); err != nil {
		stop()
		t.Fatalf("Chromium does not start: %v; install it, as with `apt-get install chromium`", err)
	}
	var listening sync.WaitGroup
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if text := fmt.Sprint(m); err == nil && !strings.Contains(text, "Failed to load resource") {
				t.Errorf("the browser says: %s", text)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		stop()
		listening.Wait()
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, rig.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		text, _ := b.evaluate("location.href + '\\n' + document.body.innerText")
		b.t.Fatalf("%v, on %s", err, text)
	}
}

func (b *browser) evaluate(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(b.ctx, rig.Patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
}

// await waits until the value of an expression has all of some texts.
func (b *browser) await(expression string, wanted ...string) {
	b.t.Helper()
	rig.Eventually(b.t, func() error {
		text, err := b.evaluate("document.readyState == 'complete' && (" + expression + ")")
		return cmp.Or(err, contains(text, wanted...))
	})
}

// sees waits until the first element of a selector has all of some texts.
func (b *browser) sees(selector string, wanted ...string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)?.innerText ?? location.href", selector), wanted...)
}

func (b *browser) lacks(selector string, unwanted ...string) {
	b.t.Helper()
	text, err := b.evaluate(fmt.Sprintf("document.querySelector(%q).innerText", selector))
	rig.Must(b.t, err)
	for _, one := range unwanted {
		if strings.Contains(text, one) {
			b.t.Errorf("%s has %q:\n%s", selector, one, text)
		}
	}
}

// follow uses the keyboard on the first link or button under a selector that has a text.
func (b *browser) follow(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`(e => (e?.focus(), e == document.activeElement))([...document.querySelectorAll(%q)]
		.find(e => (e.innerText + (e.ariaLabel ?? "")).includes(%q)))`, selector+" :is(a, button)", text), "true")
	b.press(kb.Enter)
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// fill replaces a field's text, and leaves the focus there.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("(e => (e.value = %q, e.focus(), true))(document.querySelector(%q))", text, selector), "true")
}

// signIn opens a page, which first asks for a token.
func (b *browser) signIn(address, token string) {
	b.t.Helper()
	b.do(chromedp.Navigate(address))
	b.sees("h1", "Sign in")
	b.fill("#token", token)
	b.press(kb.Enter)
}

// check looks the page over on a wide and on a narrow screen, and keeps screenshots if that is asked for.
func (b *browser) check(name string) {
	b.t.Helper()
	for _, width := range []int64{390, 1280} {
		b.do(chromedp.EmulateViewport(width, 800))
		b.await("`${document.documentElement.scrollWidth} wide`", fmt.Sprint(width, " wide"))
		if *screenshots != "" {
			image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			rig.Must(b.t, cmp.Or(err, os.MkdirAll(*screenshots, 0o750)))
			rig.Must(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width)), image, 0o600))
		}
	}
	// Nothing comes from elsewhere, no text has become HTML, each control has a name, and each colour has a symbol.
	b.await(`JSON.stringify([
		...performance.getEntriesByType("resource").map(r => r.name).filter(name => !name.startsWith(location.origin)),
		...[...document.querySelectorAll("main img, main script")].map(e => e.outerHTML),
		...[...document.querySelectorAll("a, button, select, textarea, input:not([type=hidden])")]
			.filter(e => !e.textContent.trim() && !e.ariaLabel && !e.labels?.length).map(e => e.outerHTML),
		...[...document.querySelectorAll(":is(.cell, .badge):is(.unhealthy, .stuck, .held, .drifting, .unknown, .healthy)")]
			.filter(e => !e.querySelector(".symbol")?.textContent).map(e => e.outerHTML),
	]) + " are at fault"`, "[] are at fault")
}
