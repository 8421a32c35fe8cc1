package inspect

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"

	"github.com/greenroom/greenroom/internal/text/names"
	"github.com/greenroom/greenroom/runtime"
	"github.com/greenroom/greenroom/saveload"
)

// maxColumns is the most fields that get a column each. Rows with more are shown as JSON.
const maxColumns = 16

type tableView struct {
	worldTabs
	Query runtime.RowQuery
	// Hidden stands in place of the rows and their keys, unless data is shown.
	Hidden payload
	// Checkpoint is the one that the rows are from, and WhyStored why they are not from the running world.
	Checkpoint saveload.Info
	WhyStored  error

	Columns []string
	Rows    []tableRow
	Pager   pager
}

// tableRow has a cell for each column, or else the row as a Whole.
type tableRow struct {
	Key   string
	Cells []string
	Whole payload
}

func (in *inspector) table(ctx context.Context, query url.Values) (page, error) {
	v := tableView{
		worldTabs: worldTabs{Name: query.Get("name")},
		Query:     runtime.RowQuery{Component: query.Get("component"), Table: query.Get("table"), At: query.Get("at"), Key: names.Trim(query.Get("key"))},
	}
	p := page{template: "table", Title: v.Query.Table + " of " + v.Name, Data: &v}
	if !in.options.ShowData {
		v.Hidden = hidden
		return p, nil
	}
	w, err := in.lookUp(ctx, v.Name)
	if err != nil {
		return page{}, err
	}
	rows, err := ask(ctx, in, w, (*runtime.World).Rows, v.Query)
	switch {
	case err == nil:
		p.Live, v.Pager.Summary = true, summary(rows.Before, len(rows.Rows), rows.Total)
	case errors.Is(err, saveload.ErrInvalid):
		return page{}, err
	default:
		v.WhyStored = err
		rows, err = in.rt.StoredRows(ctx, v.Name, v.Query)
		if err != nil {
			return page{}, err
		}
		v.Checkpoint = rows.Checkpoint
	}
	v.Columns, v.Rows = tabulate(rows.Rows)
	if rows.Previous != "" {
		v.Pager.First, v.Pager.Previous = changed(query, "key", "", "at", ""), changed(query, "key", "", "at", rows.Previous)
	}
	if rows.Next != "" {
		v.Pager.Next = changed(query, "key", "", "at", rows.Next)
	}
	return p, nil
}

// tabulate gives each field of the first row that is an object a column. The rows that have other fields stay whole.
func tabulate(rows []runtime.Row) (columns []string, shown []tableRow) {
	for _, row := range rows {
		fields, values := splitObject(row.Value.JSON)
		if columns == nil && len(fields) <= maxColumns {
			columns = fields
		}
		r := tableRow{Key: unquote(row.Key), Cells: values}
		if len(fields) == 0 || !slices.Equal(fields, columns) {
			r.Cells, r.Whole = nil, excerptPayload(row.Value)
		}
		shown = append(shown, r)
	}
	return columns, shown
}

// splitObject returns the fields of a JSON object in their order, and nothing for any other value.
func splitObject(object json.RawMessage) (fields, values []string) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return nil, nil
	}
	for decoder.More() {
		var value json.RawMessage
		token, _ := decoder.Token()
		field, isText := token.(string)
		if !isText || decoder.Decode(&value) != nil {
			return nil, nil
		}
		fields, values = append(fields, field), append(values, unquote(value))
	}
	return fields, values
}

// unquote shows a JSON string as its text, unless that is empty, and any other value as it is.
func unquote(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil || text == "" {
		return string(value)
	}
	return text
}
