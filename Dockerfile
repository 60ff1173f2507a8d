FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=devel
RUN make dist/${TARGETOS}_${TARGETARCH}/intact VERSION=${VERSION} && cp dist/${TARGETOS}_${TARGETARCH}/intact /intact

# It has the authorities' certificates and /tmp. Time zones are in the program.
FROM gcr.io/distroless/static:nonroot
COPY --from=build /intact /usr/local/bin/intact
USER 65532:65532
ENTRYPOINT ["intact"]
