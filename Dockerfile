FROM python:3.11-slim

# GDAL's wheels link against the system's expat.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md /src/
COPY conf /src/conf
COPY minemap /src/minemap
RUN pip install --no-cache-dir /src

RUN useradd --create-home minemap
USER minemap
WORKDIR /home/minemap
ENTRYPOINT ["minemap"]
