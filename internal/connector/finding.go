package connector

import (
	"errors"
	"strings"

	"github.com/intact-el/intact/internal/fault"
)

// FindingOf returns the outcome of a check: detail if it passed, or else the error and its remedy.
func FindingOf(check, detail string, err error) Finding {
	if err == nil {
		return Finding{Check: check, Status: OK, Detail: detail}
	}
	problem := Finding{Check: check, Status: Problem, Detail: err.Error()}
	if explained, ok := errors.AsType[*fault.Error](err); ok && explained.Remedy != "" {
		problem.Detail, problem.Remedy = strings.Replace(problem.Detail, "\n"+explained.Remedy, "", 1), explained.Remedy
	}
	return problem
}
