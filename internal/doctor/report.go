package doctor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/intact-el/intact/internal/connector"
	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/report"
)

// Role is what an address was checked as.
type Role string

const (
	Source Role = "source"
	Sink   Role = "sink"
	// Either stands for both where they would say the same, as of a server that is down.
	Either Role = "source or sink"
)

// Section is the findings on one address in one role.
type Section struct {
	Role Role `json:"role"`
	// Address is empty if it could not be parsed.
	Address  string              `json:"address"`
	Findings []connector.Finding `json:"findings"`

	malformed bool
}

func (s *Section) fit() bool {
	return !slices.ContainsFunc(s.Findings, func(f connector.Finding) bool { return f.Status == connector.Problem })
}

// failsLike compares remedies, since the details of one fault can differ in a port's number.
func (s *Section) failsLike(other Section) bool {
	if len(s.Findings) != 1 || len(other.Findings) != 1 {
		return false
	}
	ours, theirs := s.Findings[0], other.Findings[0]
	return ours == theirs || ours.Remedy != "" && ours.Remedy == theirs.Remedy
}

func (s *Section) excuse() {
	for i := range s.Findings {
		if s.Findings[i].Status == connector.Problem {
			s.Findings[i].Status = connector.Warning
		}
	}
}

// Report is the result of doctor.
type Report struct {
	Endpoints []Section `json:"endpoints"`
	Problems  int64     `json:"problems"`
	Warnings  int64     `json:"warnings"`
}

func newReport(sections ...Section) Report {
	r := Report{Endpoints: sections}
	for _, section := range sections {
		for _, finding := range section.Findings {
			switch finding.Status {
			case connector.Problem:
				r.Problems++
			case connector.Warning:
				r.Warnings++
			}
		}
	}
	return r
}

// Err returns nil if no check found a problem.
func (r Report) Err() error {
	if r.Problems == 0 {
		return nil
	}
	class := fault.Differs
	if slices.ContainsFunc(r.Endpoints, func(s Section) bool { return s.malformed }) {
		class = fault.Refused
	}
	return fault.New(class, "the checks found %s", report.Count(r.Problems, "problem"))
}

func (r Report) Render(p *report.Page) {
	for _, section := range r.Endpoints {
		p.Heading("%s (%s)", cmp.Or(section.Address, "An invalid address"), section.Role)
		var rows [][]string
		var remedies []string
		for _, finding := range section.Findings {
			rows = append(rows, []string{finding.Check, string(finding.Status), finding.Detail})
			if finding.Remedy != "" && !slices.Contains(remedies, finding.Remedy) {
				remedies = append(remedies, finding.Remedy)
			}
		}
		p.Table([]string{"Check", "Status", "Detail"}, rows)
		if len(remedies) > 0 {
			p.Code(strings.Join(remedies, "\n"))
		}
	}
	p.Line("%s, %s.", report.Count(r.Problems, "problem"), report.Count(r.Warnings, "warning"))
}
