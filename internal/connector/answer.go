package connector

import "github.com/intact-el/intact/internal/vector"

// OneValue returns, as canonical text, the value that read appends to a stream of one column, or "" if there is none.
func OneValue(column Column, read func(out *vector.Stream) error) (text string, err error) {
	out := vector.NewStream(Columns{column}.Types(), vector.Limits{Rows: 1, Bytes: 1}, func(batch *vector.Batch) error {
		text = string(vector.NewFormatter(column.Type)(nil, batch.Columns[0], 0))
		return nil
	})
	if err := read(out); err != nil {
		return "", err
	}
	err = out.Flush()
	return text, err
}

// OneAnswer returns a value as the answer to Greatest.
func OneAnswer(value string, err error) ([][]string, error) {
	if value == "" || err != nil {
		return nil, err
	}
	return [][]string{{value}}, nil
}

// TextRows returns rows of raw values, in which nil is NULL, as the answer to a Question.
func TextRows[Row ~[][]byte](rows []Row) (answer [][]string) {
	for _, row := range rows {
		texts := make([]string, len(row))
		for i, value := range row {
			if texts[i] = string(value); value == nil {
				texts[i] = "NULL"
			}
		}
		answer = append(answer, texts)
	}
	return answer
}
