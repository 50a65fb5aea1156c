# From the repository's root: docker build -f deploy/docker/Dockerfile -t shadecast .

FROM debian:12-slim AS build
COPY deploy/packages /src/deploy/packages
RUN /src/deploy/packages/install build packaging
COPY . /src
RUN cmake -S /src -B /build -G Ninja -DBUILD_TESTING=OFF && cmake --build /build --target package

# NVIDIA's runtime mounts the driver; older versions of it do not bring the EGL vendor file.
FROM debian:12-slim
COPY --from=build /build/*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends /tmp/*.deb ca-certificates curl gdal-bin \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
    && groupadd --gid 10001 shadecast \
    && useradd --uid 10001 --gid 10001 --home-dir /data --no-create-home shadecast \
    && install -d -o shadecast -g shadecast /data
COPY deploy/docker/10_nvidia.json /usr/share/glvnd/egl_vendor.d/
ENV NVIDIA_DRIVER_CAPABILITIES=graphics,utility
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
ENV XDG_CACHE_HOME=/tmp
USER 10001:10001
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8080/healthz"]
ENTRYPOINT ["shadecast"]
# Naming the GPU makes a container that did not get one fail, instead of rendering in software.
CMD ["serve", "--host", "0.0.0.0", "--data", "/data", "--gpu", "0"]
