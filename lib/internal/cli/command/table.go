package command

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/cep/cep/lib/internal/system/terminal"
)

// Table prints rows under a header, in one write. Columns of numbers align right.
func Table(w io.Writer, header []string, rows [][]string) error {
	alignment := make(tw.Alignment, len(header))
	for column := range header {
		alignment[column] = tw.AlignRight
		if slices.ContainsFunc(rows, func(row []string) bool { return column < len(row) && isWord(row[column]) }) {
			alignment[column] = tw.AlignLeft
		}
	}
	var out bytes.Buffer
	table := tablewriter.NewTable(&out, tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithAlignment(alignment))
	table.Header(plainCells(header))
	for _, row := range rows {
		if err := table.Append(plainCells(row)); err != nil {
			return err
		}
	}
	if err := table.Render(); err != nil {
		return err
	}
	_, err := w.Write(out.Bytes())
	return err
}

func isWord(cell string) bool { return cell != "" && !strings.ContainsAny(cell[:1], "0123456789+-") }

func plainCells(cells []string) []string {
	plain := make([]string, len(cells))
	for i, cell := range cells {
		plain[i] = terminal.Plain(cell)
	}
	return plain
}
