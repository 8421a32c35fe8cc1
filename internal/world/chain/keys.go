package chain

import (
	"context"
	"strconv"
	"strings"

	"github.com/greenroom/greenroom/saveload"
)

// The schemas of a root and of a piece, and the version of both. A root of version 1 is a whole world in one value.
const (
	RootSchema  = "greenroom.world"
	PieceSchema = "greenroom.piece"
	Version     = 2
)

// Neither of these bytes occurs in UTF-8, so no world's name has them. The first also sorts pieces after all worlds.
const (
	pieceMark = "\xff"
	nameEnd   = "\xfe"
)

// maxLanes is far above what any history needs. It keeps a damaged number from costing memory.
const maxLanes = 1 << 20

// RootKey returns where a world's root is stored.
func RootKey(world string) saveload.Key {
	return saveload.Key{Space: saveload.SpaceWorlds, Slot: saveload.Slot{Name: world}}
}

// IsPiece reports whether a key holds a piece of a world. In a listing, only pieces follow the first one.
func IsPiece(key saveload.Key) bool {
	return key.Space == saveload.SpaceWorlds && key.User == "" && strings.HasPrefix(key.Name, pieceMark) && strings.Contains(key.Name, nameEnd)
}

func piecePrefix(world string) string { return pieceMark + world + nameEnd }

func pieceKey(world string, lane, index int) saveload.Key {
	return RootKey(piecePrefix(world) + strconv.Itoa(lane) + "." + strconv.Itoa(index))
}

// ListPieces returns the keys of all the pieces that the store holds for a world, whether or not a root lists them.
func ListPieces(ctx context.Context, store Store, world string) (keys []saveload.Key, err error) {
	err = eachListedPiece(ctx, store, world, func(listing saveload.Listing) { keys = append(keys, RootKey(listing.Slot.Name)) })
	return keys, err
}

func eachListedPiece(ctx context.Context, store Store, world string, visit func(saveload.Listing)) error {
	query := saveload.Query{Prefix: piecePrefix(world), Limit: 1000}
	for {
		page, err := store.List(ctx, query)
		if err != nil {
			return err
		}
		for _, listing := range page {
			visit(listing)
		}
		if len(page) < query.Limit {
			return nil
		}
		query.After = &page[len(page)-1].Slot
	}
}

// placeOf reads back what pieceKey wrote.
func placeOf(name string) (lane, index int, ok bool) {
	_, place, _ := strings.Cut(name, nameEnd)
	laneText, indexText, _ := strings.Cut(place, ".")
	lane, laneErr := strconv.Atoi(laneText)
	index, indexErr := strconv.Atoi(indexText)
	return lane, index, laneErr == nil && indexErr == nil && lane >= 0 && lane < maxLanes && index >= 0
}
