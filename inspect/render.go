package inspect

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"mime"
	"net/http"
	"time"
)

var (
	//go:embed web/*.html
	markup embed.FS
	//go:embed web/page.css
	style string
	//go:embed web/live.js
	script string

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
		"count":  count, "size": size, "span": span, "age": age, "instant": instant, "plural": plural, "now": time.Now, "formTime": formTime,
	}).ParseFS(markup, "web/*.html"))

	// The style and the script are inline, so that no view depends on the path. The policy admits exactly those two.
	policy = "default-src 'none'; style-src " + digest(style) + "; script-src " + digest(script) +
		"; connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// page is a view that is ready to be rendered.
type page struct {
	template   string
	status     int // 0 for 200
	Title, Tab string
	Live       bool      // the browser fetches it again each second
	Data       any       // of the type that the template expects
	download   *download // sent in place of a page, unless nil
}

type download struct {
	name    string
	content []byte
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func render(w http.ResponseWriter, p page) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-store")
	if file := p.download; file != nil {
		header.Set("Content-Type", "application/octet-stream")
		header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.name}))
		_, _ = w.Write(file.content) // it fails only if the browser has gone
		return
	}
	var html bytes.Buffer
	if err := templates.ExecuteTemplate(&html, p.template, p); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	header.Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	_, _ = html.WriteTo(w) // it fails only if the browser has gone
}
