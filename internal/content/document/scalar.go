package document

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// parseBool accepts the words of both YAML versions.
func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "on", "1":
		return true, true
	case "false", "no", "n", "off", "0":
		return false, true
	}
	return false, false
}

// parseWhole reads decimal, 0x, 0o and 0b numbers, and whole ones such as 16.0 and 1e3. A leading zero is no octal.
func parseWhole(text string) (magnitude uint64, negative, ok bool) {
	digits, negative := strings.CutPrefix(strings.ReplaceAll(text, "_", ""), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	base := 10
	if len(digits) > 2 && digits[0] == '0' && strings.ContainsRune("xXoObB", rune(digits[1])) {
		base = 0
	}
	if magnitude, err := strconv.ParseUint(digits, base, 64); err == nil {
		return magnitude, negative, true
	}
	// 1.000 is one in some countries and a thousand in others.
	if point := strings.IndexByte(digits, '.'); point > 0 && digits[point:] == ".000" {
		return 0, false, false
	}
	const largestExact = 1 << 53
	number, ok := parseFloat(text)
	number = math.Abs(number)
	if !ok || number != math.Trunc(number) || number >= largestExact {
		return 0, false, false
	}
	return uint64(number), negative, true
}

func parseInt(text string) (int64, bool) {
	magnitude, negative, ok := parseWhole(text)
	switch {
	case negative && magnitude == -math.MinInt64:
		return math.MinInt64, ok
	case magnitude > math.MaxInt64:
		return 0, false
	case negative:
		return -int64(magnitude), ok
	}
	return int64(magnitude), ok
}

// parseFloat accepts finite numbers, and YAML's own words for the others.
func parseFloat(text string) (float64, bool) {
	switch strings.ToLower(text) {
	case ".inf", "+.inf":
		return math.Inf(1), true
	case "-.inf":
		return math.Inf(-1), true
	case ".nan":
		return math.NaN(), true
	}
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if errors.Is(err, strconv.ErrSyntax) && strings.ContainsAny(text, "xXoObB") {
		if whole, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 0, 64); err == nil {
			return float64(whole), true
		}
		whole, err := strconv.ParseInt(text, 0, 64)
		return float64(whole), err == nil
	}
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

func parseDuration(text string) (time.Duration, bool) {
	duration, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	return duration, err == nil
}

// plain returns the value as encoding/json would give it to an interface, except that whole numbers are int64,
// or uint64 if they are too large for that.
func (n *Node) plain() any {
	switch n.Kind {
	case Null:
		return nil
	case Bool:
		value, _ := parseBool(n.Text)
		return value
	case Number:
		if value, ok := parseInt(n.Text); ok && !strings.Contains(n.Text, ".") {
			return value
		}
		if value, negative, ok := parseWhole(n.Text); ok && !negative && value > math.MaxInt64 {
			return value
		}
		if value, ok := parseFloat(n.Text); ok {
			return value
		}
	case List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.plain()
		}
		return items
	case Map:
		fields := make(map[string]any, len(n.Fields))
		for _, field := range n.Fields {
			fields[field.Text] = field.Value.plain()
		}
		return fields
	case String:
	}
	return n.content()
}

// content returns the text that a scalar stands for, which for one tagged !!binary is written in base64.
func (n *Node) content() string {
	if n.Tag == "!!binary" {
		if data, ok := parseBase64(n.Text); ok {
			return string(data)
		}
	}
	return n.Text
}

func parseBase64(text string) ([]byte, bool) {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
	return data, err == nil
}

// jsonNumber spells a number as JSON does, and keeps every digit of one that is spelt so already.
func jsonNumber(text string) (string, bool) {
	if text != "" && strings.ContainsRune("-0123456789", rune(text[0])) && json.Valid([]byte(text)) {
		return text, true
	}
	if magnitude, negative, ok := parseWhole(text); ok && negative {
		return "-" + strconv.FormatUint(magnitude, 10), true
	} else if ok {
		return strconv.FormatUint(magnitude, 10), true
	}
	number, ok := parseFloat(text)
	return strconv.FormatFloat(number, 'g', -1, 64), ok && !math.IsNaN(number) && !math.IsInf(number, 0)
}
