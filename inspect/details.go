package inspect

import (
	"net/url"

	"github.com/greenroom/greenroom/runtime"
)

// detailsView is the lists on the page of a world or of a checkpoint. Each has a parameter of its own for its place.
type detailsView struct {
	Components          []runtime.ComponentInfo
	Connected, Watching int
	Seats               pagedList[runtime.SeatInfo]
	Outbox, Alarms      pagedList[commandRow]
}

type pagedList[Row any] struct {
	Rows  []Row
	Total int
	Pager pager
}

// commandRow is a waiting command with what may be shown of its arguments and its error.
type commandRow struct {
	runtime.WaitingCommand
	Arguments payload
}

func detailsQueryOf(query url.Values) runtime.DetailsQuery {
	return runtime.DetailsQuery{Seats: query.Get("players"), Outbox: query.Get("outbox"), Alarms: query.Get("alarms")}
}

func (in *inspector) detailsViewOf(d runtime.Details, query url.Values) detailsView {
	return detailsView{
		Components: d.Components, Connected: d.Connected, Watching: d.Watching,
		Seats:  pagedListOf(d.Seats, d.Seats.Items, query, "players"),
		Outbox: pagedListOf(d.Outbox, in.commandRows(d.Outbox.Items), query, "outbox"),
		Alarms: pagedListOf(d.Alarms, in.commandRows(d.Alarms.Items), query, "alarms"),
	}
}

// pagedListOf links to the list's other pages. The parameter is also the ID of the list's section.
func pagedListOf[Item, Row any](p runtime.Page[Item], rows []Row, query url.Values, parameter string) pagedList[Row] {
	list := pagedList[Row]{Rows: rows, Total: p.Total}
	if query.Get(parameter) != "" {
		list.Pager.First = changed(query, parameter, "") + "#" + parameter
	}
	if p.Next != "" {
		list.Pager.Next = changed(query, parameter, p.Next) + "#" + parameter
	}
	if len(rows) < p.Total {
		list.Pager.Summary = count(len(rows)) + " of " + count(p.Total)
	}
	return list
}

func (in *inspector) commandRows(commands []runtime.WaitingCommand) (rows []commandRow) {
	for _, command := range commands {
		if command.Reason != "" && !in.options.ShowData {
			command.Reason = hiddenError
		}
		rows = append(rows, commandRow{command, in.argumentsOf(command.Arguments)})
	}
	return rows
}
