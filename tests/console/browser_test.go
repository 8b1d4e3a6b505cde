//go:build console

// Package console tests the console in real Chromium.
package console

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"dossier/query/sql/duck"
	"dossier/tests/harness"
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

// tab is a browser of its own, on one node.
type tab struct {
	testing.TB
	ctx       context.Context
	node      *harness.Node
	downloads string
}

// browse fails the test on any uncaught exception, and on anything that the content security policy blocks.
func browse(t testing.TB, n *harness.Node) *tab {
	b := &tab{TB: t, node: n, downloads: t.TempDir()}
	// Only loopback resolves, so the browser calls nobody else.
	ctx, cancel := chromedp.NewContext(context.Background(), chromedp.WithAllocatorOptions(chromedp.NoSandbox, chromedp.WindowSize(1440, 900),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost")))
	b.ctx = ctx
	messages, ended := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(ended)
		for message, err := range messages {
			if err != nil {
				return
			} else if message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy") {
				t.Errorf("the browser said: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() { cancel(); <-ended })
	_, err := chromedp.CallBrowser(
		ctx,
		browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: b.downloads},
	)
	harness.Check(t, err)
	return b
}

// signedIn follows the link that `dossier console` prints.
func signedIn(t testing.TB, n *harness.Node) *tab {
	link, err := n.ConsoleLink(t.Context())
	harness.Check(t, err)
	b := browse(t, n)
	b.do(chromedp.Navigate(link))
	b.await(`document.querySelector("main h1") != null`)
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.Fatalf("%v; the page has:\n%s", err, b.text())
	}
}

// eval gives "" while the page is between documents.
func (b *tab) eval(script string) string {
	text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+script+").then(String)", chromedp.EvalAwaitPromise))
	return text
}

func (b *tab) text() string { return b.eval("document.body.innerText") }

func (b *tab) until(what string, condition func() bool) {
	b.Helper()
	held := false
	defer func() {
		if !held {
			b.Logf("the page has:\n%.3000s", b.text())
		}
	}()
	harness.Eventually(b, what, condition)
	held = true
}

func (b *tab) await(script string) {
	b.Helper()
	b.until(script, func() bool { return b.eval(script) == "true" })
}

// sees waits until the page has all the texts, and none that start with "!".
func (b *tab) sees(texts ...string) {
	b.Helper()
	b.until(fmt.Sprintf("the page has %q", texts), func() bool {
		page := b.text()
		for _, text := range texts {
			if wanted, absent := strings.CutPrefix(text, "!"); strings.Contains(page, wanted) == absent {
				return false
			}
		}
		return true
	})
}

func (b *tab) open(page string, texts ...string) {
	b.Helper()
	b.eval(
		fmt.Sprintf(
			`(document.querySelector("main").replaceChildren(), location.hash == %q ? dispatchEvent(new Event("hashchange")) : location.hash = %[1]q)`,
			"#/"+page,
		),
	)
	// A page takes the focus when it is drawn, and would take it from a button that is about to be pressed.
	b.await(`document.querySelector("main")?.childElementCount !== 0`)
	b.sees(texts...)
}

// press works the first link or button whose text starts so, by keyboard.
func (b *tab) press(name string) {
	b.Helper()
	b.await(fmt.Sprintf(`(() => {
		const found = [...(document.querySelector("dialog") ?? document).querySelectorAll("a, button, summary")].find((e) => e.textContent.startsWith(%q));
		found?.focus();
		return document.activeElement === found;
	})()`, name))
	b.do(chromedp.KeyEvent(kb.Enter))
}

// confirm presses a button, and the one of that name in its dialog.
func (b *tab) confirm(name string) {
	b.Helper()
	b.press(name)
	b.await(`document.querySelector("dialog[open]") != null`)
	b.press(name)
}

func (b *tab) enter(selector, text string) {
	b.Helper()
	b.await(fmt.Sprintf(`(() => { const e = document.querySelector(%q); e.focus(); e.select(); return true; })()`, selector))
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	harness.Check(b, err)
}

func (b *tab) submit(selector, text string) {
	b.Helper()
	b.enter(selector, text)
	b.do(chromedp.KeyEvent(kb.Enter))
}

func (b *tab) query(text string) {
	b.Helper()
	b.enter("textarea", text)
	b.press("Run")
}

// drop drags a file onto the deliveries page.
func (b *tab) drop(name, content string) {
	b.Helper()
	b.open("deliveries", "Drop files here")
	b.dropHere(name, content)
}

func (b *tab) dropHere(name, content string) {
	b.Helper()
	file := filepath.Join(b.TempDir(), name)
	harness.Check(b, os.WriteFile(file, []byte(content), 0o600))
	for _, kind := range []input.DispatchDragEventType{
		input.DispatchDragEventTypeDragEnter, input.DispatchDragEventTypeDragOver, input.DispatchDragEventTypeDrop,
	} {
		data := &input.DragData{Items: []*input.DragDataItem{}, Files: []string{file}, DragOperationsMask: 1}
		_, err := chromedp.Call(b.ctx, input.DispatchDragEvent, input.DispatchDragEventParams{Type: kind, X: 600, Y: 130, Data: data})
		harness.Check(b, err)
	}
}

func (b *tab) downloaded(name string) string {
	b.Helper()
	var content []byte
	b.until(name+" is downloaded", func() bool {
		content, _ = os.ReadFile(filepath.Join(b.downloads, name))
		return len(content) > 0
	})
	return string(content)
}
