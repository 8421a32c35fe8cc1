package inspect

import (
	"net/http"
	"time"
)

// SetPartTimeout changes how long a handler waits for each part of a page.
func SetPartTimeout(h http.Handler, timeout time.Duration) { h.(*inspector).partTimeout = timeout }

// SetScanLimit changes how many stored names a handler reads for a list.
func SetScanLimit(h http.Handler, limit int) { h.(*inspector).scanLimit = limit }
