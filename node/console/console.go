// Package console is the web console: static files that call the same API as any other client.
//
// The files are embedded as they are written, with no build step, and hold no data, so they are served without a token.
// Their security policy allows no inline script, and no request to another origin.
package console

import (
	"embed"
	"net/http"
)

//go:embed index.html assets
var files embed.FS

// Trusted Types make the browser refuse any string that a script offers as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves / and /assets/.
func Handler() http.Handler {
	server := http.FileServerFS(files)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-cache")
		server.ServeHTTP(w, r)
	})
}
