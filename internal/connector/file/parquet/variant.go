package parquet

import "errors"

func (n *node) variant() (speller, error) { return nil, errors.New("intact does not read VARIANT") }
