package connector

import "github.com/intact-el/intact/internal/vector"

// Values returns, as canonical text, the values that read appends to a stream of one column.
func Values(column Column, read func(out *vector.Stream) error) (texts []string, err error) {
	format := vector.NewFormatter(column.Type)
	out := vector.NewStream(Columns{column}.Types(), vector.Limits{Rows: 1, Bytes: 1}, func(batch *vector.Batch) error {
		for row := range batch.Rows {
			texts = append(texts, string(format(nil, batch.Columns[0], row)))
		}
		return nil
	})
	if err := read(out); err != nil {
		return nil, err
	}
	err = out.Flush()
	return texts, err
}

// OneValue returns the first of Values, or "" if there is none.
func OneValue(column Column, read func(out *vector.Stream) error) (string, error) {
	texts, err := Values(column, read)
	if len(texts) == 0 {
		return "", err
	}
	return texts[0], err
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
